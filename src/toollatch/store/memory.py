"""The store of an engine whose conversations and counts live in its cache alone.

It holds only items and the records of limits and deletions, and each write replaces a whole one.
"""

from bisect import bisect_left, insort
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, Final

from toollatch.store.base import Change, Cursor, Found, Kind, Page, Scan, ScanHit, Store

MOST_DELETIONS: Final = 10_000


class MemoryStore(Store):
    def __init__(self) -> None:
        self._changes = {kind: OrderedDict[tuple[str, str], Change]() for kind in Kind}
        self._sorted: list[tuple[Kind, str, str]] = []
        self._positions = count(1)

    def read(self, revisions: Mapping[str, str | None], cursors: Sequence[Cursor]) -> Found:
        found = [self._changes[one.kind].get((one.toolset, one.id)) for one in cursors]
        return {}, [Page(one and one.position, one.facts if one else b"", True) for one in found]

    def commit(
        self, changes: Sequence[Change], sync: bool, conditions: Sequence[Cursor] = ()
    ) -> list[Any]:
        for change in changes:
            change.position = next(self._positions)
            self._remove(change.kind, change.toolset, change.id)
            if change.facts:
                self._changes[change.kind][change.toolset, change.id] = change
                insort(self._sorted, (change.kind, change.toolset, change.id))
                self.size += len(change.facts)
        while len(self._changes[Kind.DELETION]) > MOST_DELETIONS:
            self._remove(Kind.DELETION, *next(iter(self._changes[Kind.DELETION])))
        return [change.position for change in changes]

    def scan(self, scan: Scan) -> tuple[list[ScanHit], str]:
        """By id, whatever the order."""
        start = scan.place(str, bool) if scan.token else scan.prefix
        first = bisect_left(self._sorted, (scan.kind, scan.toolset, start))
        hits = [
            ScanHit(id, self._changes[kind][toolset, id].time)
            for kind, toolset, id in self._sorted[first : first + scan.limit + 1]
            if (kind, toolset) == (scan.kind, scan.toolset) and id.startswith(scan.prefix)
        ]
        return hits[: scan.limit], scan.token_for(hits[-1].id) if len(hits) > scan.limit else ""

    def _remove(self, kind: Kind, toolset: str, id: str) -> None:
        if old := self._changes[kind].pop((toolset, id), None):
            del self._sorted[bisect_left(self._sorted, (kind, toolset, id))]
            self.size -= len(old.facts)
