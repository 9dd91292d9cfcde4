"""The store of an engine whose conversations and counts live in its cache alone.

It holds only the records of limits and of deletions, and each write replaces a whole one.
"""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, Final

from toollatch.store.base import Change, Cursor, Kind, Page, Scan, ScanHit, StoredToolset

MOST_DELETIONS: Final = 10_000


class MemoryStore:
    shared = False
    now = 0

    def __init__(self) -> None:
        self._changes = {kind: OrderedDict[tuple[str, str], Change]() for kind in Kind}
        self._positions = count(1)

    def read(
        self, revisions: Mapping[str, str | None], cursors: Sequence[Cursor]
    ) -> tuple[dict[str, StoredToolset | Exception | None], list[Page | Exception | None]]:
        found = [self._changes[one.kind].get((one.toolset, one.id)) for one in cursors]
        return {}, [Page(one and one.position, one.facts if one else b"", True) for one in found]

    def commit(
        self, changes: Sequence[Change], sync: bool, conditions: Sequence[Cursor] = ()
    ) -> list[Any]:
        for change in changes:
            change.position = next(self._positions)
            self._changes[change.kind].pop((change.toolset, change.id), None)
            if change.facts:
                self._changes[change.kind][change.toolset, change.id] = change
        while len(self._changes[Kind.DELETION]) > MOST_DELETIONS:
            self._changes[Kind.DELETION].popitem(last=False)
        return [change.position for change in changes]

    def scan(self, scan: Scan) -> tuple[list[ScanHit], str]:
        """Only the first page, which is all that the upkeep of deletions reads."""
        found = [one for one in self._changes[scan.kind].values() if one.toolset == scan.toolset]
        return [ScanHit(change.id, change.time) for change in found[: scan.limit]], ""

    def toolset_names(self) -> list[str]:
        return []

    def save_toolset(self, name: str, toolset: StoredToolset) -> None:
        pass

    def expired(self, before: int) -> list[tuple[str, str]]:
        return []

    def check(self) -> None:
        pass

    def close(self) -> None:
        pass
