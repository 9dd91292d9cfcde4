"""A new state from a damaged one: what can be vouched for serves, and the rest is refused.

A subject is vouched for if its chain is whole, and no lost entry can have been a later one of its.
A block of the index shows that for the entries that it accounts for, and the mark's ring for the
recent ones.
"""

import sqlite3
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import groupby
from operator import itemgetter
from typing import Any, Final

from toollatch.errors import DataLoss, FailedPrecondition, LatchError
from toollatch.store.deletions import is_tombstone
from toollatch.store.sqlite import draft, format1, inspection
from toollatch.store.sqlite._sqlite import RING, hash_in_ring, hash_key
from toollatch.store.sqlite.draft import Draft
from toollatch.store.sqlite.inspection import Progress
from toollatch.store.sqlite.layout import END_KEY, Doubts
from toollatch.store.sqlite.mark import Mark, read_mark
from toollatch.store.sqlite.paths import TROUBLE, Paths
from toollatch.store.sqlite.remains import Remains

_ENDLESS: Final = sys.maxsize

# Each key's entries from the last backwards; a head that names one comes just before it.
_BY_KEY: Final = """
SELECT key, number, NULL AS previous FROM heads UNION ALL SELECT key, number, previous FROM entries
ORDER BY key, number DESC, previous
"""


def rescue(paths: Paths, new: Draft, accept_loss: bool, progress: Progress) -> None:
    mark = read_mark(paths.mark)
    if mark is None and _has_format_1(paths):
        with inspection.snapshot(paths) as database:
            certain = format1.salvage(database, new, progress) and _end_is_known(paths)
        if not certain and not accept_loss:
            raise _nothing_is_certain(paths)
        return
    with (
        draft.scratch_file(paths.remains),
        closing(sqlite3.connect(paths.remains, isolation_level=None)) as scratch,
    ):
        remains = Remains(paths, scratch, lambda done, total: progress(done, 2 * total))
        # Entries of two histories share numbers, and would hide each other's gaps.
        is_mixed = len(remains.identities | ({mark.identity} if mark else set())) > 1
        if is_mixed or not (remains.rows or remains.states):
            raise DataLoss(
                f"{paths.state} does not hold the history that was kept there: run `toollatch "
                "restore` with a backup, or with this file if it is one; to start with no history, "
                f"remove {paths.state.name}*"
            )
        losses = _Losses(paths, remains, mark, accept_loss)
        _copy(scratch, losses, new, progress)
        new.doubt(losses.doubts)


class _Losses:
    """Which keys the lost entries may have belonged to."""

    def __init__(self, paths: Paths, remains: Remains, mark: Mark | None, accepted: bool) -> None:
        blocks = remains.blocks()
        self._lows, self._throughs = _coverage(blocks)
        self._lost: dict[int, int] = {}  # a key's hash -> its last lost entry
        self._keyless = 0  # the number of the last lost entry whose key is not known
        ends = [mark.end if mark else 1, *self._throughs, *(s.indexed for s in remains.states)]
        ring = paths.mark.read_bytes() if mark else b""
        for gap in _gaps(remains.rows, max(ends)):
            if len(gap) > RING:
                self._keyless = gap[-RING]
            for number in gap[-RING:]:
                if (hashed := hash_in_ring(ring, number)) is None:
                    self._keyless = number
                else:
                    self._lost[hashed] = number
        doubts_lost = any(s.doubts and s.doubts not in remains.doubts for s in remains.states)
        if doubts_lost or not (mark or _end_is_known(paths, has_state=bool(remains.states))):
            self._keyless = _ENDLESS
        if self._keyless >= max(self._throughs) and not accepted:
            raise _nothing_is_certain(paths)
        if accepted:
            self._keyless = 0
        self.doubts = Doubts(set(self._lost), self._doubted_ranges())
        for earlier in remains.doubts.values():
            self.doubts.hashes |= earlier.hashes
            self.doubts.ranges += earlier.ranges

    def accounted_before(self, key: bytes) -> int:
        return self._throughs[bisect_right(self._lows, key) - 1]

    def may_follow(self, key: bytes, number: int) -> bool:
        """Whether a lost entry may be this key's, and later than this one."""
        lost = max(self._keyless, self._lost.get(hash_key(key), 0))
        return lost > number and lost >= self.accounted_before(key)

    def _doubted_ranges(self) -> list[tuple[bytes, bytes]]:
        spans = zip(self._lows, [*self._lows[1:], END_KEY], self._throughs, strict=True)
        return [(low, high) for low, high, through in spans if through <= self._keyless]


def _copy(scratch: sqlite3.Connection, losses: _Losses, new: Draft, progress: Progress) -> None:
    [(total,)] = scratch.execute("SELECT count(*) FROM entries")
    done = 0
    for key, group in groupby(scratch.execute(_BY_KEY), itemgetter(0)):
        rows = list(group)
        _, last, previous = rows[0]
        earlier = {number: previous for _, number, previous in rows if previous is not None}
        done += len(earlier)
        progress(total + done, 2 * total)
        if losses.may_follow(key, last):
            new.refuse(key)
        elif previous is not None and last < losses.accounted_before(key):
            continue  # its block does not have it: it was erased, but for a damaged row
        elif (entries := _chain(scratch, earlier, last)) is None:
            new.refuse(key)
        elif not is_tombstone(facts := b"".join([entry[0] for entry in reversed(entries)])):
            new.add(key, facts, *entries[0][1:])
        losses.doubts.hashes.discard(hash_key(key))


def _chain(scratch: sqlite3.Connection, earlier: dict[int, int], number: int) -> list[Any] | None:
    entries = []
    while number in earlier:
        sql = "SELECT facts, time, open_since FROM entries WHERE number = ?"
        entries += scratch.execute(sql, (number,)).fetchall()
        number = earlier[number]
    return entries if number == 0 else None


def _coverage(blocks: list[tuple[bytes, bytes, int]]) -> tuple[list[bytes], list[int]]:
    """Where each stretch of keys starts, and before which number a block accounts for it."""
    lows = sorted({b"", *(bound for block in blocks for bound in block[:2])} - {END_KEY})
    throughs = [1] * len(lows)
    for low, high, through in blocks:
        for place in range(bisect_left(lows, low), bisect_left(lows, high)):
            throughs[place] = max(throughs[place], through)
    return lows, throughs


def _gaps(rows: list[tuple[int, int]], end: int) -> Iterator[range]:
    reached = 1
    for first, row_end in [*sorted(rows), (end, end)]:
        if first > reached:
            yield range(reached, first)
        reached = max(reached, row_end)


def _end_is_known(paths: Paths, has_state: bool = False) -> bool:
    """Whether no later write can be lost, judged without a high-water mark.

    That is so for a file that was closed and still has its `State`, even if the rest is damaged.
    """
    with suppress(LatchError, *TROUBLE):
        inspection.check_files(paths, None)
        with inspection.snapshot(paths) as database:
            if not has_state or inspection.has_in_use_view(database):
                inspection.complete_contents(paths, database, None)
            return True
    return False


def _has_format_1(paths: Paths) -> bool:
    with suppress(FailedPrecondition, *TROUBLE), inspection.snapshot(paths) as database:
        return inspection.format_of(paths, database, None) == 1
    return False


def _nothing_is_certain(paths: Paths) -> FailedPrecondition:
    return FailedPrecondition(
        f"the latest writes to {paths.state} are lost, and nothing says whose they were, so no "
        "conversation can be vouched for. With --accept-loss, what is left serves as it is, and "
        "the calls that were lost can run again"
    )
