"""Which row ends each conversation.

Indexing a row as it is written would dirty a page for every conversation in the group. So the
newest rows, the tail, are indexed in a dict, and reach the heads table later: in key order, and a
slice with each commit. After a crash the tail is read back from the log.
"""

import sqlite3
from collections.abc import Iterator
from typing import Any, Final

from toollatch.store.sqlite.log import Damaged, rows_after
from toollatch.store.sqlite.statements import for_rows, select_json

TAIL_ROWS: Final = 1 << 16  # a longer tail writes fewer pages, and is slower to read back
SLICE_KEYS: Final = 512

_FIND: Final = "SELECT json_group_array(json_array(key, last)) FROM heads WHERE key IN ({rows})"
_PUT: Final = """
INSERT OR ROLLBACK INTO heads SELECT * FROM ({rows}) WHERE true
ON CONFLICT (key) DO UPDATE SET last = excluded.last, time = excluded.time
"""


class Heads:
    """Changed before a commit ends, so one that fails leaves this to be made afresh."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._indexed = select_json(database, "SELECT indexed FROM progress", (), int)
        self.last_id = self._indexed
        self.tail: dict[str, tuple[int, int]] = {}  # key -> its last row, and that row's time
        for row in rows_after(database, self._indexed):
            self.tail[row.key] = row.id, row.time
            self.last_id = row.id
        self._waiting: list[str] = []  # the keys left in this pass over the tail
        self._pass_ends_at = 0

    def find(self, database: sqlite3.Connection, keys: list[str]) -> dict[str, int]:
        """The last row of each of these conversations that is stored."""
        found = {key: self.tail[key][0] for key in keys if key in self.tail}
        for sql, parameters in for_rows(_FIND, 1, [key for key in keys if key not in found]):
            found.update(select_json(database, sql, parameters, list[tuple[str, int]]))
        return found

    def catch_up(self, rows_added: int) -> Iterator[tuple[str, list[Any]]]:
        """The statements that index the next slice of a long tail, faster than it grows."""
        if self._waiting or self.last_id - self._indexed >= TAIL_ROWS:
            yield from self._index(max(SLICE_KEYS, 2 * rows_added))

    def finish(self) -> Iterator[tuple[str, list[Any]]]:
        """The statements that index the whole tail."""
        self._waiting.clear()
        return self._index(len(self.tail) + 1)

    def _index(self, count: int) -> Iterator[tuple[str, list[Any]]]:
        if not self._waiting:
            self._waiting = sorted(self.tail)
            self._pass_ends_at = self.last_id
        values: list[Any] = []
        for key in self._waiting[:count]:
            if head := self.tail.pop(key, None):  # unless it has been deleted since
                values.append(key)
                values += head
        del self._waiting[:count]
        yield from for_rows(_PUT, 3, values)
        if not self._waiting:
            self._indexed = self._pass_ends_at
            yield "UPDATE progress SET indexed = ?", [self._indexed]

    def audit(self, database: sqlite3.Connection) -> None:
        """Reads the whole log, and raises unless every chain is whole and has its head."""
        in_log: dict[str, tuple[int, int]] = {}
        for row in rows_after(database, 0):
            if row.previous != in_log.get(row.key, (0, 0))[0]:
                raise Damaged(f"the row before row {row.id} is missing")
            in_log[row.key] = row.id, row.time
        indexed = {key: (last, time) for key, last, time in database.execute("SELECT * FROM heads")}
        if indexed | self.tail != in_log:
            raise Damaged("its index does not match its log")
