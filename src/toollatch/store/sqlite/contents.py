"""What a database in format 2 holds, and how it is changed. Files are the concern of file.py."""

import secrets
import sqlite3
from collections.abc import Sequence
from typing import Any

from toollatch.store.base import Change, StoredToolset
from toollatch.store.sqlite import layout
from toollatch.store.sqlite.index import Index, hash_key
from toollatch.store.sqlite.layout import (
    UNVOUCHED,
    Catalog,
    Damaged,
    Registration,
    State,
    Table,
    ToolsetRow,
)
from toollatch.store.sqlite.log import Log
from toollatch.text import quoted


class Contents:
    """Changed before a commit ends, so one that fails leaves this to be made afresh."""

    def __init__(self, database: sqlite3.Connection, state: State, catalog: Catalog) -> None:
        self.database = database
        self.state = state
        self.catalog = catalog
        self.index = Index(database, state.summaries)
        self.log = Log(database, self.index)

    @classmethod
    def load(cls, database: sqlite3.Connection) -> "Contents":
        state = layout.decode(layout.get(database, Table.state, 1), State)
        catalog = layout.decode(layout.get(database, Table.catalog, 1, state.catalog), Catalog)
        contents = cls(database, state, catalog)
        contents.log.replay(state.indexed)
        return contents

    @classmethod
    def create(cls, database: sqlite3.Connection) -> "Contents":
        database.executescript(layout.SCHEMA)
        contents = cls(database, State(secrets.randbits(64), 1, 0, 0, salvaged=False), Catalog())
        contents.index.create()
        contents.save_catalog()
        return contents

    def find(self, key: bytes) -> int:
        """The number of the subject's last entry, 0 if it is surely absent, or `UNVOUCHED`."""
        return self.index.find(key) or (UNVOUCHED if self._is_doubted(key) else 0)

    def toolset(self, name: str) -> StoredToolset | None:
        entry = self.catalog.toolsets.get(name)
        if entry is None:
            return None
        try:
            body = layout.get(self.database, Table.toolsets, entry.id, entry.checksum)
        except Damaged as error:
            raise Damaged(f"the rules of toolset {quoted(name)} are lost") from error
        return StoredToolset(entry.revision, layout.decode(body, ToolsetRow).rules)

    def commit(self, changes: Sequence[Change], erasing: list[Change]) -> list[Any]:
        """`erasing` are those of the changes that have `erase`."""
        log, start = self.log, self.log.end
        if erasing:
            self._erase(erasing)
        positions = log.append(changes)
        end = log.end
        if not erasing and log.in_one_statement and not self.index.is_due(end):
            log.save()
            return positions
        self.begin()
        self.index.write_due(start, end)
        self.save()
        return positions

    def save_toolset(self, name: str, toolset: StoredToolset) -> None:
        self.begin()
        self.put_toolset(name, toolset)
        self.log.note(layout.toolset_key(name))
        self.save_catalog()

    def put_toolset(self, name: str, toolset: StoredToolset | None) -> None:
        """None registers rules that cannot be read, in the place of some that were lost."""
        toolsets = self.catalog.toolsets
        row = toolsets[name].id if name in toolsets else len(toolsets) + 1
        if toolset is None:
            toolsets[name] = Registration(row, "lost", 0)
        else:
            body = layout.encode(ToolsetRow(name, toolset.revision, toolset.rules))
            checksum = layout.put(self.database, Table.toolsets, row, body)
            toolsets[name] = Registration(row, toolset.revision, checksum)

    def touch(self) -> None:
        self.database.execute("UPDATE checks SET count = count + 1")

    def begin(self) -> None:
        if not self.database.in_transaction:
            self.database.execute("BEGIN IMMEDIATE")

    def write_index(self) -> None:
        """Writes every pending head, which leaves nothing to read back at the next start."""
        while self.index.write_next(self.log.end):
            pass

    def save_catalog(self) -> None:
        catalog = self.catalog
        self.state.catalog = layout.put(self.database, Table.catalog, 1, layout.encode(catalog))
        self.state.salvaged = bool(catalog.doubted_hashes or catalog.doubted_ranges)
        self.save()

    def save(self) -> None:
        """Ends the transaction."""
        self.log.save()
        self.state.indexed = self.index.indexed(self.log.end)
        self.state.summaries = self.index.checksum
        layout.put(self.database, Table.state, 1, layout.encode(self.state))
        self.database.execute("COMMIT")

    def _erase(self, changes: list[Change]) -> None:
        self.begin()
        keys = [layout.subject_key(change.kind, change.toolset, change.id) for change in changes]
        removed, emptied = [], []
        for key, change in zip(keys, changes, strict=True):
            try:
                last = self.index.find(key)
                provable = change.facts or self._can_prove_absence(key)
            except (Damaged, sqlite3.DatabaseError) as error:
                layout.raise_unless_damage(error)
                last, provable = 0, False
            self.log.erase(key, last)
            if not change.facts and not provable:
                emptied.append((key, change.time))
            elif not change.facts and last:
                removed.append(key)
        # Only now does the log grow, since erasing reads rows back from the database.
        for key, time in emptied:
            self.log.add(key, 0, b"", time, 0)
        for key in removed:
            self.log.note(key)
        self.index.remove(removed, self.log.end)

    def _can_prove_absence(self, key: bytes) -> bool:
        return not self._is_doubted(key) and self.index.is_readable(key)

    def _is_doubted(self, key: bytes) -> bool:
        return self.state.salvaged and (
            hash_key(key) in self.catalog.doubted_hashes
            or any(low <= key < high for low, high in self.catalog.doubted_ranges)
        )
