"""What a database since format 2 holds, and how it is changed. Files are the concern of file.py."""

import secrets
import sqlite3
from collections.abc import Sequence
from typing import Any, Final, Self

from toollatch.store.base import Change, Cursor, Kind, Page
from toollatch.store.deletions import TOMBSTONE_NOTE, is_tombstone
from toollatch.store.sqlite import layout
from toollatch.store.sqlite._sqlite import Index, Log, hash_key, unpack_entries
from toollatch.store.sqlite.layout import UNVOUCHED, Doubts, State, Table
from toollatch.store.sqlite.mark import Mark

_ABSENT: Final = Page(None, b"", True)
_UNVOUCHED: Final = Page(UNVOUCHED, b"", True)


class Contents:
    """It changes before a commit ends, so after a failed commit it must be loaded again."""

    def __init__(self, database: sqlite3.Connection, state: State) -> None:
        self.database = database
        self.state = state
        self.index = Index(database, state.summaries)
        self.log = Log(database, self.index)
        self._partly_read: dict[bytes, tuple[int, int, list[bytes]]] = {}  # last, unread, facts
        self.erased_secrets = False  # in the last commit; the write-ahead log still has them
        self.doubts: Doubts | None = None
        if state.doubts:
            body = layout.get(database, Table.doubts, 1, state.doubts)
            self.doubts = layout.decode(body, type=Doubts)

    @classmethod
    def load(cls, database: sqlite3.Connection) -> Self:
        contents = cls(database, layout.decode(layout.get(database, Table.state, 1), type=State))
        contents.log.replay(contents.state.indexed)
        return contents

    @classmethod
    def create(cls, database: sqlite3.Connection) -> Self:
        database.executescript(layout.SCHEMA)
        contents = cls(database, State(secrets.randbits(64), 1, 0, 0))
        contents.index.create()
        contents.save()
        return contents

    @property
    def version(self) -> int:
        [(version,)] = self.database.execute("PRAGMA user_version")
        return int(version)

    def mark(self, schema_version: int = 0) -> Mark:
        return Mark(self.state.identity, self.log.end, self.log.time, schema_version)

    def read(self, key: bytes, budget: int) -> Page | None:
        """None while a long history is only partly read. Its position may be `UNVOUCHED`."""
        last = self.index.find(key)
        if not last:
            return _UNVOUCHED if self._is_doubted(key) else _ABSENT
        begun = self._partly_read.pop(key, None)
        _, unread, parts = begun if begun and begun[0] == last else (last, last, [])
        unread = self.log.read(key, unread, parts, budget)
        if unread > 0:
            self._partly_read[key] = last, unread, parts
            return None
        return _UNVOUCHED if unread else Page(last, b"".join(parts[::-1]), True)

    def tombstones(self) -> list[Cursor]:
        """The conversations that may be one of format 2, in order, so that few blocks change."""
        keys: set[bytes] = set()
        with layout.passing_over_damage():
            rows = "SELECT data FROM log WHERE instr(data, ?)"
            for (value,) in self.database.execute(rows, (TOMBSTONE_NOTE,)):
                with layout.passing_over_damage():
                    entries = unpack_entries(layout.unseal(Table.log, value))
                    keys |= {key for key, _, _, facts, *_ in entries if is_tombstone(facts)}
        found = [layout.split_key(key) for key in sorted(keys) if key[0] == Kind.CONVERSATION]
        return [Cursor(toolset, id, None) for _, toolset, id in found]

    def commit(self, changes: Sequence[Change]) -> list[Any]:
        log, start, self.erased_secrets = self.log, self.log.end, False
        erasing = [(place, change) for place, change in enumerate(changes) if change.erase]
        emptied = self._erase(erasing) if erasing else None
        positions = log.append(changes)
        if emptied is None and log.in_one_statement and not self.index.is_due(log.end):
            log.save()
            return positions
        for place in emptied or ():
            key, time = layout.key_of(changes[place]), changes[place].time
            positions[place] = log.add(key, 0, b"", time, 0)
        self.begin()
        self.index.write_due(start, log.end)
        self.save()
        return positions

    def rewrite_summaries(self) -> None:
        """They share pages, in which SQLite may have left stray copies of the dropped bounds."""
        self.begin()
        rows = self.database.execute("SELECT * FROM summaries").fetchall()
        self.database.execute("DELETE FROM summaries")
        self.database.executemany("INSERT INTO summaries VALUES (?, ?)", rows)
        self.database.execute("COMMIT")
        self.index.dropped_bounds = False

    def execute(self, statement: str) -> None:
        self.database.execute(statement)

    def begin(self) -> None:
        if not self.database.in_transaction:
            self.database.execute("BEGIN IMMEDIATE")

    def record_clean_close(self) -> None:
        """Writes every pending head, which leaves nothing to read back at the next start."""
        self.begin()
        while self.index.write_next(self.log.end):
            pass
        self.database.execute("DROP VIEW IF EXISTS in_use")
        self.save()

    def save(self) -> None:
        """Ends the transaction."""
        self.log.save()
        self.state.indexed = self.index.indexed(self.log.end)
        self.state.summaries = self.index.checksum
        layout.put(self.database, Table.state, 1, layout.encode(self.state))
        self.database.execute("COMMIT")

    def _erase(self, erasing: list[tuple[int, Change]]) -> list[int]:
        """Gives the indexes of the changes that need an empty entry: their keys are in doubt."""
        self.begin()
        removed, emptied = [], []
        for place, change in erasing:
            key, last = layout.key_of(change), change.position or 0
            with layout.passing_over_damage():
                last = self.index.find(key)
            self.log.erase(key, last)
            self._partly_read.pop(key, None)
            # Counts and rules that are rewritten have nothing to hide.
            if last and (change.kind in (Kind.CONVERSATION, Kind.ITEM) or not change.facts):
                self.erased_secrets = True
            if change.facts:
                continue
            if self._is_doubted(key) or not self.index.is_readable(key):
                emptied.append(place)
            elif last:
                removed.append(key)
        # Only now does the log grow, since erasing reads rows back from the database.
        for key in removed:
            self.log.note(key)
        self.index.remove(removed, self.log.end)
        return emptied

    def _is_doubted(self, key: bytes) -> bool:
        if self.doubts is None or key[0] in (Kind.DELETION, Kind.ITEM):
            return False  # no yes rests on the absence of those
        ranges = self.doubts.ranges
        return hash_key(key) in self.doubts.hashes or any(low <= key < high for low, high in ranges)
