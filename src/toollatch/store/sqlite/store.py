"""The `Store` operations on a state file."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Final

from toollatch.errors import DataLoss, LatchError
from toollatch.store.base import Change, Cursor, Page, StoredToolset
from toollatch.store.keys import conversation_key, split_key
from toollatch.store.sqlite.file import StateFile, read_toolset
from toollatch.store.sqlite.heads import Heads
from toollatch.store.sqlite.layout import checksum
from toollatch.store.sqlite.log import Chain, Damaged, next_rows
from toollatch.store.sqlite.statements import for_rows, select_json
from toollatch.store.sqlite.sweep import Sweep

_Statement = tuple[str, list[Any]]

_ABSENT: Final = Page(None, b"", True)

_APPEND: Final = "INSERT OR ROLLBACK INTO log {rows}"
_ERASE_HEADS: Final = "DELETE FROM heads WHERE key IN ({rows})"
_ERASE_CHAINS: Final = """
WITH RECURSIVE chain(key, id) AS (
    SELECT * FROM ({rows})
    UNION ALL
    SELECT key, previous FROM chain CROSS JOIN log USING (id, key) WHERE previous < id
)
DELETE FROM log WHERE id IN (SELECT id FROM chain CROSS JOIN log USING (id, key))
"""
_REVISIONS: Final = "SELECT json_group_array(json_array(name, revision)) FROM toolsets"


class SqliteStore:
    """A position is the id of the conversation's last row in the log."""

    shared = False

    def __init__(self, path: Path) -> None:
        self._file = StateFile(path)
        self._database = self._file.database
        self._heads = self._file.heads
        self._sweep = Sweep()
        self._revisions: dict[str, str] | None = None
        self._loading: dict[str, Chain] = {}
        self._syncing: bool | None = True
        self._in_doubt = False  # a write did not end well, so only the file knows what it holds
        try:
            # The last owner may have died before syncing a write that answers will rest on.
            self._touch(sync=True)
        except BaseException:
            self._file.close()
            raise

    def read(
        self, revisions: Mapping[str, str | None], cursors: Sequence[Cursor]
    ) -> tuple[dict[str, StoredToolset | Exception | None], list[Page | Exception | None]]:
        with self._settled():
            changed = [name for name in revisions if revisions[name] != self._revision(name)]
        toolsets = {name: self._toolset(name) for name in changed}
        return toolsets, self._load([conversation_key(c.toolset, c.id) for c in cursors])

    def commit(self, changes: Sequence[Change], sync: bool) -> list[Any]:
        with self._writing(sync) as statements:
            erased = [conversation_key(c.toolset, c.id) for c in changes if c.erase]
            if erased:
                statements += self._erase(erased)
            values, positions = self._lay_out(changes)
            statements += for_rows(_APPEND, 6, values)
            statements += self._heads.catch_up(len(changes))
        return positions

    def save_toolset(self, name: str, toolset: StoredToolset) -> None:
        with self._writing(sync=True) as statements:
            revision, rules = toolset.revision, toolset.rules
            row = [name, revision, checksum((name, revision, rules)), rules]
            statements.append(("REPLACE INTO toolsets VALUES (?, ?, ?, ?)", row))
            self._revisions = None

    def expired(self, before: int) -> list[tuple[str, str]]:
        with self._settled():
            keys = self._sweep.older_than(before, self._database, self._heads.tail)
        return [split_key(key) for key in keys]

    def check(self) -> None:
        self._touch(sync=False)

    def close(self) -> None:
        # Indexing the tail only makes the next start quicker.
        with suppress(LatchError), self._writing(sync=True) as statements:
            statements += self._heads.finish()
        self._file.close()

    def _touch(self, sync: bool) -> None:
        with self._writing(sync) as statements:
            self._file.check_in_place()
            statements.append(("UPDATE progress SET checks = checks + 1", []))

    def _revision(self, name: str) -> str | None:
        if self._revisions is None:
            stored = select_json(self._database, _REVISIONS, (), list[tuple[str, str]])
            self._revisions = dict(stored)
        return self._revisions.get(name)

    def _toolset(self, name: str) -> StoredToolset | Exception | None:
        try:
            with self._settled():
                return read_toolset(self._database, name) if self._revision(name) else None
        except DataLoss as error:
            return error

    def _load(self, keys: list[str]) -> list[Page | Exception | None]:
        try:
            with self._settled():
                pages = self._read_on(keys)
        except DataLoss as error:
            if len(keys) == 1:
                return [error]
            # A damaged page fails only the conversations that are on it.
            return [page for key in keys for page in self._load([key])]
        return [pages.get(key, _ABSENT) for key in keys]

    def _read_on(self, keys: list[str]) -> dict[str, Page | Exception | None]:
        chains = []
        for key, last in self._heads.find(self._database, keys).items():
            begun = self._loading.pop(key, None)
            chains.append(begun if begun and begun.last == last else Chain(key, last, last))
        rows = next_rows(self._database, chains) if chains else {}
        pages: dict[str, Page | Exception | None] = {}
        for chain in chains:
            try:
                chain.follow(rows)
            except Damaged as error:
                pages[chain.key] = self._file.damaged(error)
                continue
            if chain.unread:
                self._loading[chain.key] = chain
            pages[chain.key] = None if chain.unread else Page(chain.last, chain.facts(), True)
        return pages

    def _erase(self, keys: list[str]) -> Iterator[_Statement]:
        heads = self._heads.find(self._database, keys)
        yield from for_rows(_ERASE_CHAINS, 2, [part for head in heads.items() for part in head])
        yield from for_rows(_ERASE_HEADS, 1, list(heads))
        for key in heads:
            self._heads.tail.pop(key, None)
            self._loading.pop(key, None)

    def _lay_out(self, changes: Sequence[Change]) -> tuple[list[Any], list[int | None]]:
        """The columns of the new rows, end to end, and each change's new position."""
        values: list[Any] = []
        positions = []
        tail, row_id = self._heads.tail, self._heads.last_id
        for change in changes:
            position = None if change.erase else change.position
            if change.facts:
                row_id += 1
                key = conversation_key(change.toolset, change.id)
                row = row_id, key, position or 0, change.time, change.facts
                values += row
                values.append(checksum(row))
                tail[key] = row_id, change.time
                position = row_id
            positions.append(position)
        self._heads.last_id = row_id
        return values, positions

    @contextmanager
    def _settled(self) -> Iterator[None]:
        """Inside, what is held in memory agrees with the file."""
        with self._file.explaining_errors():
            if self._in_doubt:
                self._database.rollback()
                self._file.check_in_place()
                last_id = self._heads.last_id
                self._heads = Heads(self._database)
                self._heads.last_id = max(self._heads.last_id, last_id)
                self._revisions = None
                self._in_doubt = False
            yield

    @contextmanager
    def _writing(self, sync: bool) -> Iterator[list[_Statement]]:
        """Runs the statements that are put in the list as one transaction."""
        with self._settled():
            self._in_doubt = True
            statements: list[_Statement] = []
            yield statements
            if sync != self._syncing:
                self._syncing = None  # unknown, should the next line be interrupted
                self._database.execute(f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}")
                self._syncing = sync
            if len(statements) > 1:
                statements = [("BEGIN IMMEDIATE", []), *statements, ("COMMIT", [])]
            for statement in statements:
                self._database.execute(*statement)
            self._in_doubt = False
