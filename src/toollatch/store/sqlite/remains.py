"""What can still be read of a damaged state in format 2 or later.

The pages are read one by one, so a broken tree, header or write-ahead log hides nothing. Only the
values' own seals are trusted.
"""

import os
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from operator import xor

from toollatch.store.sqlite import _sqlite, layout, pages
from toollatch.store.sqlite.inspection import Progress
from toollatch.store.sqlite.layout import PAGE_BYTES, BlockSummary, Damaged, Doubts, State, Table
from toollatch.store.sqlite.paths import Paths, size_of

_SCRATCH = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE entries (key, number INTEGER PRIMARY KEY, previous, facts, time, open_since);
CREATE TABLE heads (key, number);
BEGIN;
"""


class Remains:
    """The entries and the blocks' heads go to a scratch database, since they may not fit memory."""

    def __init__(self, paths: Paths, scratch: sqlite3.Connection, progress: Progress) -> None:
        self.scratch = scratch
        self.rows: list[tuple[int, int]] = []  # the first number and the end of each
        self.states: list[State] = []
        self.identities: set[int] = set()  # also on pages that the write-ahead log replaces
        self.doubts: dict[int, Doubts] = {}  # by checksum
        self._blocks: dict[int, tuple[bytes, bytes, int]] = {}  # by checksum: low, high, through
        self._summaries: dict[int, BlockSummary] = {}
        self._newer: dict[int, bytes] = {}
        header = pages.read_header(paths.state)
        self._reserved = 12 if header and header.reserved == 12 else 0  # any other is damage
        scratch.executescript(_SCRATCH)
        with paths.state.open("rb") as file:
            self._descriptor = file.fileno()
            self._read(paths, progress)

    def blocks(self) -> list[tuple[bytes, bytes, int]]:
        """The bounds of each, and the number before which it accounts for every entry."""
        whole = reduce(xor, self._summaries, 0)
        indexed = max(
            (state.indexed for state in self.states if state.summaries == whole), default=0
        )
        current = {summary.checksum for summary in self._summaries.values()}
        return [
            (low, high, max(through, indexed if checksum in current else 0))
            for checksum, (low, high, through) in self._blocks.items()
        ]

    def _read(self, paths: Paths, progress: Progress) -> None:
        """Of the log, every version of a row is read, the oldest first, so that where the newest
        is damaged an older one stands in. Of the rest, only the newest."""
        wal = paths.wal.read_bytes() if paths.wal.exists() else b""
        transactions = list(pages.transactions(wal))
        replaced = {number for transaction in transactions for number in transaction}
        count = size_of(paths.state) // PAGE_BYTES
        others = []
        for number in range(2, count + 1):
            if not self._take_rows(self._page(number)) and number not in replaced:
                others.append(number)
            progress(number, count)
        for transaction in transactions:
            self._newer |= transaction
            for page in transaction.values():
                self._take_rows(page)
        for number in [*others, *replaced]:
            for table, checksum, body in self._values(self._page(number)):
                self._take_other(table, checksum, body)

    def _take_rows(self, page: bytes) -> bool:
        """Gives whether it is a page of the log."""
        found = False
        for table, _, body in self._values(page):
            if table == Table.log:
                first, end = struct.unpack_from("<qq", body)  # of its `Row`
                self.rows.append((first, end))
                self.scratch.execute(
                    "DELETE FROM entries WHERE number BETWEEN ? AND ?", (first, end - 1)
                )
                self.scratch.executemany(
                    "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)", _sqlite.unpack_entries(body)
                )
                found = True
            elif table == Table.state:
                self.identities.add(layout.decode(body, type=State).identity)
        return found

    def _take_other(self, table: Table, checksum: int, body: bytes) -> None:
        if table == Table.blocks:
            low, high, through, heads = layout.decode(body, type=layout.BlockRow)
            self._blocks[checksum] = low, high, through
            found = [head[:2] for head in _sqlite.unpack_heads(heads)]
            self.scratch.executemany("INSERT INTO heads VALUES (?, ?)", found)
        elif table == Table.summaries:
            self._summaries[checksum] = layout.decode(body, type=BlockSummary)
        elif table == Table.state:
            self.states.append(layout.decode(body, type=State))
        elif table == Table.doubts:
            self.doubts[checksum] = layout.decode(body, type=Doubts)

    def _values(self, page: bytes) -> Iterator[tuple[Table, int, bytes]]:
        for value in pages.values(page, self._page, self._reserved):
            with suppress(Damaged, ValueError):
                table = layout.table_of(value)
                yield table, layout.checksum_of(value), layout.unseal(table, value)

    def _page(self, number: int) -> bytes:
        if number in self._newer:
            return self._newer[number]
        try:
            return os.pread(self._descriptor, PAGE_BYTES, (number - 1) * PAGE_BYTES)
        except OSError:  # a bad sector
            return b""
