"""Whether a limit's counts hold anything. It reads a page at a time, so that requests go on."""

import time
from typing import TYPE_CHECKING, Final

from toollatch.core._core import Inspect, Policy, WithCounts
from toollatch.core.history.notes import Freed
from toollatch.core.kinds import Outcome
from toollatch.core.operations.record import Event, RunRecord
from toollatch.engine.registry import Version
from toollatch.errors import DataLoss
from toollatch.rules import Counts
from toollatch.store.base import Kind, Order, Scan

if TYPE_CHECKING:
    from toollatch.engine.engine import Engine

_COUNTS_A_PAGE: Final = 500
_CONVERSATIONS_A_PAGE: Final = 100
MOST_CONVERSATIONS: Final = 10_000
_MOST_SECONDS: Final = 5
_EVERY_ENTRY: Final = 2**32 - 1


def is_live(engine: "Engine", toolset: str, policy: Policy, limit: Version, by_runs: bool) -> bool:
    """What is damaged, or lies beyond the bounds of a search, is taken to be live."""
    if not limit.id and engine.storage.shared:
        return True  # a sidecar that still has that `maxRuns` or `rerun` can add a run at any time
    try:
        if limit.shared:
            return _has_shared_counts(engine, toolset, limit)
        return _has_counts_in_conversations(engine, toolset, policy, limit, by_runs)
    except DataLoss:
        return True


def _has_shared_counts(engine: "Engine", toolset: str, limit: Version) -> bool:
    for heads in engine.pages(Scan(toolset, Order.ID, _COUNTS_A_PAGE, "", limit.id, Kind.COUNT)):
        ids = [head.id for head in heads]
        uses = WithCounts(toolset, ids, lambda count: count.use_within(limit.window, limit.counts))
        if any(engine.execute(uses)):
            return True
    return False


def _has_counts_in_conversations(
    engine: "Engine", toolset: str, policy: Policy, limit: Version, by_runs: bool
) -> bool:
    deadline = time.monotonic() + _MOST_SECONDS
    for number, heads in enumerate(engine.pages(Scan(toolset, Order.ID, _CONVERSATIONS_A_PAGE))):
        if number * _CONVERSATIONS_A_PAGE >= MOST_CONVERSATIONS or time.monotonic() > deadline:
            return True
        requests = [Inspect(toolset, head.id, 0, _EVERY_ENTRY, policy=policy) for head in heads]
        for record in engine.execute_all(requests):
            if isinstance(record, Exception):
                raise record
            if any(_may_count(entry, limit, by_runs, engine.time()) for entry in record.entries):
                return True
    return False


def _may_count(entry: RunRecord | Event, limit: Version, by_runs: bool, now: int) -> bool:
    """It takes no account of resets and frees, which a late outcome can undo."""
    if not isinstance(entry, RunRecord):
        adjusted = entry.what.count if isinstance(entry.what, Freed) and entry.what.adjusted else ""
        return bool(limit.id) and adjusted.startswith(limit.id)
    took = limit.id and any(take.count.startswith(limit.id) for take in entry.takes)
    if not (took or (by_runs and limit.applies_to(entry.tool))):
        return False
    if entry.ended is None:
        return True
    if limit.counts is Counts.RUNNING or (limit.window and now >= entry.ended + limit.window):
        return False
    return entry.outcome != Outcome.FAILED or limit.counts is Counts.ATTEMPTS
