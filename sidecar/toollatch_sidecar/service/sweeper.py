"""Ends the leases that nobody has noticed, so that they are announced, and counts what is open.

Only conversations with a pending or unknown run are listed. Of those, only the ones that have
changed, or whose next lease has ended, are read.
"""

import time
from typing import Final, NamedTuple

from toollatch.core._core import ExpireLeases
from toollatch.engine.approvals import REQUEST
from toollatch.engine.engine import Engine
from toollatch.errors import LatchError
from toollatch.operators.steps import Pace
from toollatch.store.base import Kind, Order, Scan

_A_PAGE: Final = 5000
_REREAD_AFTER: Final = 60_000_000  # microseconds; a write under a clock set back shows no change
_MEASURE_EVERY: Final = 15.0  # seconds, where only the gauges need a sweep


class _Seen(NamedTuple):
    written: int
    due: int
    doubts: list[int]


class Sweeper:
    def __init__(self, engine: Engine, measures: bool) -> None:
        self._engine, self._measures, self._next_measure = engine, measures, 0.0
        self._seen: dict[str, dict[str, _Seen]] = {}
        # By toolset, when each began.
        self.doubts: dict[str, list[int]] = {}
        self.requests: dict[str, list[int]] = {}

    def due(self) -> list[str]:
        """The toolsets that have a receiver and, now and then for the gauges, all."""
        if self._measures and time.monotonic() >= self._next_measure:
            self._next_measure = time.monotonic() + _MEASURE_EVERY
            return self._engine.toolset_names()
        known = list(self._engine.toolsets.by_name.values())
        return [toolset.name for toolset in known if toolset.registry.receivers]

    def sweep(self, toolset: str) -> None:
        engine, before = self._engine, self._seen.get(toolset, {})
        hits = [hit for page in engine.pages(Scan(toolset, Order.OPEN, _A_PAGE)) for hit in page]
        now, known = engine.time(), ((hit, before[hit.id]) for hit in hits if hit.id in before)
        seen = {hit.id: one for hit, one in known if one.written == hit.time and now < one.due}
        # The newest first, since old doubts have been announced.
        for step in Pace().steps([hit for hit in reversed(hits) if hit.id not in seen]):
            answers = engine.execute_all([ExpireLeases(toolset, hit.id) for hit in step])
            for hit, answer in zip(step, answers, strict=True):
                if not isinstance(answer, LatchError):
                    seen[hit.id] = _Seen(hit.time, min(answer[0], now + _REREAD_AFTER), answer[1])
        self._seen[toolset] = seen
        if self._measures:
            self.doubts[toolset] = [start for one in seen.values() for start in one.doubts]
            pages = engine.pages(Scan(toolset, Order.ID, _A_PAGE, "", REQUEST, Kind.ITEM))
            self.requests[toolset] = [hit.time for page in pages for hit in page]
