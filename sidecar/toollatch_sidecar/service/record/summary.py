"""What needs attention, going by the latest conversations."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Final

from toollatch.core._core import CompiledLimit, amount_of
from toollatch.core.history.notes import Amount, Refusal
from toollatch.core.operations.record import RunRecord
from toollatch.core.operations.usage import Use
from toollatch.engine.engine import Engine
from toollatch.rules import Counts
from toollatch.store.base import Order
from toollatch.values import ExpressionError
from toollatch_sidecar.service.record import counts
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
    summary = Summary(results.conversations, complete=not (results.next_token or results.damaged))
    tallies: dict[tuple[str, int], Tally] = {}

    def tally(refusal: Refusal) -> Tally:
        return tallies.setdefault((refusal.rule, refusal.reason), Tally(refusal))

    for found in results.found:
        if isinstance(entry := found.entry, RunRecord):
            summary.runs += not entry.copied
            if entry.violation and not entry.copied:
                tally(entry.violation).violations += 1
        elif isinstance(entry.what, Refusal):
            tally(entry.what).refusals += 1
            summary.refusals += 1 + entry.unrecorded
    rules = sorted(tallies.values(), key=lambda rule: -rule.refusals - rule.violations)
    summary.rules = rules[:_MOST_LISTED]
    summary.violations = sum(rule.violations for rule in rules)

    if limits := list(filter(_is_budget, engine.limits(toolset))):
        takers = _takers(results.found)
        budgets, more = _fullest(engine, toolset, limits, takers)
        summary.budgets = [(use, takers.get(use.id)) for use in budgets]
        summary.complete &= not more
    return summary


def recent_takers(engine: Engine, toolset: str) -> dict[str, Found]:
    """By count, the latest run that took from it. Only that can tell whose count it is."""
    walk = Walk(engine, toolset, Filter(runs_only=True), Order.LATEST)
    return _takers(walk.page(_MOST_ENTRIES, Pace(0.1)).found)


def _takers(entries: list[Found]) -> dict[str, Found]:
    takers: dict[str, Found] = {}
    for found in entries:
        if isinstance(found.entry, RunRecord) and not found.entry.copied:
            for take in found.entry.takes:
                if take.shared:
                    takers[take.count] = max(found, takers.get(take.count, found), key=_started)
    return takers


def _started(found: Found) -> int:
    return found.entry.started if isinstance(found.entry, RunRecord) else found.entry.time


def max_of(use: Use, taker: Found | None) -> Amount | None:
    """What an expression gave is on record only if `show` names the same value."""
    if use.limit.fixed_max is None and taker and isinstance(taker.entry, RunRecord):
        shown = taker.entry.shown.get(use.limit.written.max.removeprefix("args."))
        with suppress(ExpressionError):
            return amount_of(shown)
    return use.limit.fixed_max


def _is_budget(limit: CompiledLimit) -> bool:
    once = limit.fixed_max == 1 and limit.sum is None
    return limit.shared and limit.fixed_max != 0 and not once and limit.counts != Counts.RUNNING


def _fullest(
    engine: Engine, toolset: str, limits: list[CompiledLimit], takers: dict[str, Found]
) -> tuple[list[Use], bool]:
    """Also says whether there were more counts than it looked at."""
    found, more = counts.in_use(engine, toolset, limits, _MOST_COUNTS)
    if more:
        pace, owners = Pace(), tuple(limit.id for limit in limits)
        recent = [id for id in takers if id.startswith(owners)][:_MOST_COUNTS]
        for limit in limits:
            ids = [id for id in recent if id.startswith(limit.id)]
            found += counts.uses(engine, toolset, limit, ids, pace)
    shares = {use.id: _share(use, max_of(use, takers.get(use.id))) for use in found}
    near = {use.id: use for use in found if shares[use.id] >= _NEAR}
    return sorted(near.values(), key=lambda use: -shares[use.id])[:_MOST_LISTED], bool(more)


def _share(use: Use, most: Amount | None) -> float:
    """A count that cannot be read refuses calls, as a full one does."""
    if use.damage:
        return 1
    return float(min(use.used, 10**300)) / float(min(most, 10**300)) if most else 0
