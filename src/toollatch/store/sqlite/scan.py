"""Listing subjects and finding expired ones, with no index on time for every write to keep up.

Each block's summary bounds the times in it, so only the blocks that can matter are read.
"""

import sys
from typing import Final

from toollatch.store.base import Kind, Order, Scan, ScanHit
from toollatch.store.sqlite import layout
from toollatch.store.sqlite._sqlite import Index

MAX_BLOCKS: Final = 512  # read for one page
MAX_EXPIRED: Final = 128  # erasing one rewrites a row for each of its changes
_SWEEP_BLOCKS: Final = 32
_LEAST_REST: Final = 1_000_000  # microseconds between passes, so that each block's work gathers
_REST_A_BLOCK: Final = 2000
_REMEMBERED_SCANS: Final = 8

_Place = tuple[int, bytes]  # in a scan's order: a rank, and then the key
_Found = list[tuple[int, bytes, int]]  # a place, and the time of the last change
_FIRST: Final = (-(2**63), b"")
_LAST: Final = (2**63 - 1, layout.END_KEY)


class Scanner:
    """A token holds the place at which its page starts."""

    def __init__(self) -> None:
        # For a page that may be asked for next: by block, the first place that is still to come.
        # Without that, each page would read again every block that the earlier ones drew from.
        self._starts: dict[tuple[bytes, str], dict[int, _Place]] = {}
        self._swept = b""
        self._resting = range(0)

    def scan(self, index: Index, scan: Scan) -> tuple[list[ScanHit], str]:
        start = scan.place(_Place, lambda place: place < _LAST) if scan.token else _FIRST
        owner = layout.key_prefix(scan.kind, scan.toolset)
        if scan.order == Order.ID:
            found, end = _by_id(index, owner + scan.prefix.encode(), start, scan.limit)
        else:
            starts = self._starts.pop((owner, scan.token), {})
            found, end = _by_rank(index, owner, scan, start, starts)
            if end != _LAST:
                self._starts[owner, scan.token_for(end)] = starts
                if len(self._starts) > _REMEMBERED_SCANS:
                    del self._starts[next(iter(self._starts))]
        heads = [ScanHit(key[len(owner) :].decode(), time) for _, key, time in found]
        return heads, "" if end == _LAST else scan.token_for(end)

    def expired(self, index: Index, before: int) -> list[bytes]:
        """Each call reads the next few blocks. After a whole pass it gives nothing for a while."""
        if before in self._resting:
            return []
        found: list[bytes] = []
        read = 0
        places = index.places(self._swept, bytes([Kind.CONVERSATION + 1]))
        for place in places:
            self._swept = index.high(place) if place != places[-1] else b""
            old: list[bytes] | None = []
            with layout.passing_over_damage():
                old = index.older_than(index.blocks[place], before)
            read += old is not None
            found += old or ()
            if len(found) > MAX_EXPIRED:
                self._swept = found[MAX_EXPIRED]
            if len(found) >= MAX_EXPIRED or read == _SWEEP_BLOCKS:
                break
        if not self._swept:
            rest = max(_LEAST_REST, len(index.blocks) * _REST_A_BLOCK)
            self._resting = range(before, before + rest)
        return found[:MAX_EXPIRED]


def keys_of_kind(index: Index, kind: int) -> list[bytes]:
    return [key for _, key, _ in _by_id(index, bytes([kind]), _FIRST, sys.maxsize)[0]]


def _by_id(index: Index, prefix: bytes, start: _Place, limit: int) -> tuple[_Found, _Place]:
    low, high = max(prefix, start[1]), prefix + layout.END_KEY  # which UTF-8 never holds
    found: _Found = []
    for place in index.places(low, high):
        heads = index.heads(index.blocks[place])
        found += [(0, key, time) for key, _, time, _ in heads if low <= key < high]
        if len(found) > limit:
            return found[:limit], found[limit][:2]
    return found, _LAST


def _by_rank(
    index: Index, prefix: bytes, scan: Scan, start: _Place, starts: dict[int, _Place]
) -> tuple[_Found, _Place]:
    """Reads the most promising blocks first, until no other can have a part in the page."""
    candidates = []
    for place in index.places(prefix, prefix + layout.END_KEY):
        block = index.blocks[place]
        if (least := block.least_rank(scan.order)) is not None:
            candidates.append((starts.get(block.id) or (least, block.low), place))
    candidates.sort()
    found: _Found = []
    end = _LAST
    read: list[tuple[int, _Found, _Place]] = []  # by block: its heads in range, and the next place
    for first, place in candidates:
        if len(found) > 2 * scan.limit:
            found, end = _cut(found, end, scan.limit)
        if first >= end or len(read) == MAX_BLOCKS:
            end = max(start, min(end, first))
            break
        block = index.blocks[place]
        ranked, beyond = index.ranked(block, prefix, scan.order, start[0], end[0])
        found += [head for head in ranked if head >= start]
        read.append((block.id, ranked, _LAST if beyond is None else (beyond, block.low)))
    found, end = _cut(found, end, scan.limit)
    for block_id, ranked, rest in read:
        starts[block_id] = min((head[:2] for head in ranked if head >= end), default=rest)
    return found, end


def _cut(found: _Found, end: _Place, limit: int) -> tuple[_Found, _Place]:
    found = sorted(head for head in found if head < end)
    return found[:limit], found[limit][:2] if len(found) > limit else end
