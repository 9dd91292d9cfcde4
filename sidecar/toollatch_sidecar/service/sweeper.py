"""Ends the leases that nobody has noticed, so that they are announced, and counts what is open.

Only conversations with a pending or unknown run are listed. Of those, only the ones that have
changed, or whose next lease has ended, are read.
"""

import time
from collections.abc import Callable, Iterator
from typing import Final, NamedTuple

from msgspec.structs import replace

from toollatch.core._core import ExpireLeases
from toollatch.engine import approvals
from toollatch.engine.engine import Engine
from toollatch.errors import LatchError
from toollatch.operators.steps import Pace
from toollatch.store.base import Kind, Order, Scan, ScanHit

_A_PAGE: Final = 5000
_REREAD_AFTER: Final = 60_000_000  # microseconds; a write under a clock set back shows no change
_MEASURE_EVERY: Final = 15.0  # seconds, where only the gauges need a sweep


class Backlog(NamedTuple):
    size: int
    since: int  # when the oldest began; 0 if there is none


class _Seen(NamedTuple):
    written: int
    due: int
    doubts: Backlog


class Sweeper:
    """`doubts` and `requests` are by toolset. With `measures`, they are kept for every toolset."""

    def __init__(self, engine: Engine, measures: bool) -> None:
        self._engine, self._measures = engine, measures
        self._seen: dict[str, dict[str, _Seen]] = {}
        self._next_measure: dict[str, float] = {}
        self.doubts: dict[str, Backlog] = {}
        self.requests: dict[str, Backlog] = {}

    def sweep(self, toolset: str) -> None:
        must_measure = self._measures and time.monotonic() >= self._next_measure.get(toolset, 0)
        if must_measure or self._engine.receivers(toolset):
            seen = self._expire_leases(toolset)
            self.doubts[toolset] = _total([one.doubts for one in seen.values()])
            scan = Scan(toolset, Order.ID, _A_PAGE, "", approvals.REQUEST, Kind.ITEM)
            requests = _listed(self._scan_store, scan) if self._measures else ()
            self.requests[toolset] = _total([Backlog(1, hit.time) for hit in requests])
            self._next_measure[toolset] = time.monotonic() + _MEASURE_EVERY

    def _expire_leases(self, toolset: str) -> dict[str, _Seen]:
        engine, before = self._engine, self._seen.get(toolset, {})
        hits = list(_listed(engine.scan, Scan(toolset, Order.OPEN, _A_PAGE)))
        seen = self._seen[toolset] = {hit.id: before[hit.id] for hit in hits if hit.id in before}
        now = engine.time()
        due = [
            hit
            for hit in reversed(hits)  # the newest first, since old doubts have been announced
            if not (known := seen.get(hit.id)) or known.written != hit.time or known.due <= now
        ]
        for step in Pace().steps(due):
            answers = engine.execute_all([ExpireLeases(toolset, hit.id) for hit in step])
            for hit, answer in zip(step, answers, strict=True):
                if not isinstance(answer, LatchError):
                    lease_end, *doubts = answer
                    again = min(now + _REREAD_AFTER, lease_end or now + _REREAD_AFTER)
                    seen[hit.id] = _Seen(hit.time, again, Backlog(*doubts))
        return seen

    def _scan_store(self, scan: Scan) -> tuple[list[ScanHit], str]:
        with self._engine.storage as storage:
            return storage.store.scan(scan)


def _listed(page_of: Callable[[Scan], tuple[list[ScanHit], str]], scan: Scan) -> Iterator[ScanHit]:
    pace = Pace()
    while True:
        hits, token = page_of(scan)
        yield from hits
        if not token:
            return
        scan = replace(scan, token=token)
        pace.give_way()


def _total(parts: list[Backlog]) -> Backlog:
    since = min((part.since for part in parts if part.size), default=0)
    return Backlog(sum(part.size for part in parts), since)
