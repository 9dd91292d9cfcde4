"""What needs attention, going by the latest conversations."""

from dataclasses import dataclass, field
from typing import Final

from toollatch.core.counts.limit import CompiledLimit
from toollatch.core.history.notes import Refusal
from toollatch.core.operations.record import RunRecord
from toollatch.engine.engine import Engine
from toollatch.rules import Counts
from toollatch.store.base import Order
from toollatch_sidecar.service.record import counts
from toollatch_sidecar.service.record.counts import Use
from toollatch_sidecar.service.record.filters import Filter
from toollatch_sidecar.service.record.search import Found, Walk
from toollatch_sidecar.service.record.steps import Pace

_MOST_ENTRIES: Final = 5000
_MOST_COUNTS: Final = 500  # of those that recent runs took from, and as many again of any others
_MOST_LISTED: Final = 20
_NEAR: Final = 0.75


@dataclass
class Tally:
    example: Refusal
    refusals: int = 0
    violations: int = 0


@dataclass
class Summary:
    conversations: int
    complete: bool
    runs: int = 0
    refusals: int = 0
    violations: int = 0
    rules: list[Tally] = field(default_factory=list)
    budgets: list[tuple[Use, Found | None]] = field(default_factory=list)


def summarize(engine: Engine, toolset: str) -> Summary:
    results = Walk(engine, toolset, Filter(), Order.LATEST).page(_MOST_ENTRIES, Pace(0.5))
    summary = Summary(results.conversations, complete=not results.next_token)
    tallies: dict[tuple[str, int], Tally] = {}

    def tally(refusal: Refusal) -> Tally:
        return tallies.setdefault((refusal.rule, refusal.reason), Tally(refusal))

    for found in results.found:
        if isinstance(entry := found.entry, RunRecord):
            summary.runs += 1
            if entry.violation and not entry.copied:
                tally(entry.violation).violations += 1
        elif isinstance(entry.what, Refusal):
            tally(entry.what).refusals += 1
    rules = sorted(tallies.values(), key=lambda rule: -rule.refusals - rule.violations)
    summary.rules = rules[:_MOST_LISTED]
    summary.refusals = sum(rule.refusals for rule in rules)
    summary.violations = sum(rule.violations for rule in rules)

    if limits := list(filter(_is_budget, engine.limits(toolset))):
        takers = _takers(results.found)
        budgets, more = _fullest(engine, toolset, limits, list(takers))
        summary.budgets = [(use, takers.get(use.id)) for use in budgets]
        summary.complete &= not more
    return summary


def recent_takers(engine: Engine, toolset: str) -> dict[str, Found]:
    """By count, a run that took from it. Only that can tell whose count it is."""
    walk = Walk(engine, toolset, Filter(runs_only=True), Order.LATEST)
    return _takers(walk.page(_MOST_ENTRIES, Pace(0.1)).found)


def _takers(entries: list[Found]) -> dict[str, Found]:
    takers: dict[str, Found] = {}
    for found in entries:
        if isinstance(found.entry, RunRecord) and not found.entry.copied:
            for take in found.entry.takes:
                if take.shared:
                    takers.setdefault(take.count, found)
    return takers


def _is_budget(limit: CompiledLimit) -> bool:
    once = limit.fixed_max == 1 and limit.sum is None
    return limit.shared and bool(limit.fixed_max) and not once and limit.counts != Counts.RUNNING


def _fullest(
    engine: Engine, toolset: str, limits: list[CompiledLimit], recent: list[str]
) -> tuple[list[Use], bool]:
    """Also says whether there were more counts than it looked at."""
    found, more = counts.in_use(engine, toolset, limits, _MOST_COUNTS)
    if more:
        pace, owners = Pace(), tuple(limit.id for limit in limits)
        recent = [id for id in recent if id.startswith(owners)][:_MOST_COUNTS]
        for limit in limits:
            ids = [id for id in recent if id.startswith(limit.id)]
            found += counts.uses(engine, toolset, limit, ids, pace)
    near = {use.id: use for use in found if _share(use) >= _NEAR}
    return sorted(near.values(), key=_share, reverse=True)[:_MOST_LISTED], bool(more)


def _share(use: Use) -> float:
    """A count that cannot be read refuses calls, as a full one does."""
    return 1 if use.damage else float(min(use.used, 10**300)) / float(use.limit.fixed_max or 1)
