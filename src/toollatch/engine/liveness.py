"""Whether a limit's counts hold anything. It reads a page at a time, so that requests go on."""

import time
from typing import TYPE_CHECKING, Final

from toollatch.core._core import Counting, Inspect, Policy
from toollatch.core.history.notes import Cleared, Freed
from toollatch.core.kinds import Outcome
from toollatch.core.operations.record import RecordPage, RunRecord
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
    token, counting = "", Counting(limit.window, limit.counts)
    while True:
        scan = Scan(toolset, Order.ID, _COUNTS_A_PAGE, token, limit.id, Kind.COUNT)
        heads, token = engine.scan(scan)
        ids = [head.id for head in heads]
        if any(engine.with_counts(toolset, ids, lambda count: count.use(counting))):
            return True
        if not token:
            return False


def _has_counts_in_conversations(
    engine: "Engine", toolset: str, policy: Policy, limit: Version, by_runs: bool
) -> bool:
    token, deadline = "", time.monotonic() + _MOST_SECONDS
    for _ in range(MOST_CONVERSATIONS // _CONVERSATIONS_A_PAGE):
        heads, token = engine.scan(Scan(toolset, Order.ID, _CONVERSATIONS_A_PAGE, token))
        requests = [Inspect(toolset, head.id, 0, _EVERY_ENTRY, policy=policy) for head in heads]
        for record in engine.execute_all(requests):
            if isinstance(record, Exception):
                raise record
            if _holds(record, limit, by_runs, engine.time()):
                return True
        if not token:
            return False
        if time.monotonic() > deadline:
            break
    return True


def _holds(record: RecordPage, limit: Version, by_runs: bool, now: int) -> bool:
    held: list[tuple[RunRecord, str]] = []  # with the count that each run is in
    for entry in record.entries:
        if isinstance(entry, RunRecord):
            taken = [take for take in entry.takes if limit.id and take.count.startswith(limit.id)]
            counts = [take.count for take in taken if take.amount]
            if by_runs and not taken and limit.applies_to(entry.tool):
                counts = [limit.id]
            if _still_counts(entry, limit, now):
                held += [(entry, count) for count in counts]
            continue
        what = entry.what
        if isinstance(what, Freed):
            held = [one for one in held if one[1] != what.count or _returns(one[0], entry.time)]
        elif isinstance(what, Cleared) and (not what.tools or limit.owner in what.tools):
            held = [one for one in held if _ends_after(one[0], entry.time)]
    return bool(held)


def _ends_after(run: RunRecord, when: int) -> bool:
    """Times can tie, and `reset` settles that for the run's own tool."""
    return run.ended is None or run.ended > when or (run.ended == when and not run.reset)


def _returns(run: RunRecord, freed: int) -> bool:
    """Whether it counts again after an operator freed it, since it then got another outcome."""
    outcomes = [run.conflict or 0, run.revised.time if run.revised else 0]
    return _ends_after(run, freed) or max(outcomes) >= freed


def _still_counts(run: RunRecord, limit: Version, now: int) -> bool:
    if run.ended is None:
        return True
    if limit.counts is Counts.RUNNING or (limit.window and now >= run.ended + limit.window):
        return False
    return run.outcome != Outcome.FAILED or limit.counts is Counts.ATTEMPTS
