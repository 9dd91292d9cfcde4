"""What needs attention, going by the latest conversations."""

from typing import Any, Final

from toollatch.core._core import CompiledLimit, toolset_name
from toollatch.core.history.notes import Amount, Refusal
from toollatch.core.operations.record import RunRecord
from toollatch.core.operations.usage import Use
from toollatch.engine.engine import Engine
from toollatch.operators import counts
from toollatch.operators.filters import Filter
from toollatch.operators.messages import Found, max_of, use_message
from toollatch.operators.search import SearchPage
from toollatch.operators.steps import Pace
from toollatch.rules import Counts
from toollatch.store.base import Order
from toollatch.v1 import operator_pb2 as pb

_MOST_ENTRIES: Final = 5000
_MOST_COUNTS: Final = 500  # of those that recent runs took from, and as many again of any others
_MOST_LISTED: Final = 20
_NEAR: Final = 0.75


def summarize(engine: Engine, request: pb.SummarizeRequest) -> pb.SummarizeResponse:
    toolset = toolset_name(request.toolset)
    results = SearchPage(engine, toolset, Filter(pb.EntryFilter()), Order.LATEST)
    results.fill(_MOST_ENTRIES, Pace(0.5))
    summary = pb.SummarizeResponse(conversations=results.conversations)
    summary.complete = not (results.next_token or results.damaged)
    tallies: dict[tuple[str, int], pb.RuleTally] = {}

    def tally(refusal: Refusal) -> pb.RuleTally:
        first: Any = {"rule": refusal.rule, "reason": refusal.reason, "message": refusal.message}
        return tallies.setdefault((refusal.rule, refusal.reason), pb.RuleTally(**first))

    for found in results.found:
        if isinstance(entry := found.entry, RunRecord):
            summary.runs += not entry.copied
            if entry.violation and not entry.copied:
                tally(entry.violation).violations += 1
        elif isinstance(entry.what, Refusal):
            tally(entry.what).refusals += 1
            summary.refusals += 1 + entry.unrecorded
    rules = sorted(tallies.values(), key=lambda rule: -rule.refusals - rule.violations)
    summary.rules.extend(rules[:_MOST_LISTED])
    summary.violations = sum(rule.violations for rule in rules)

    if limits := list(filter(_is_budget, engine.limits(toolset))):
        latest = _latest_by_count(results.found)
        budgets, more = _fullest(engine, toolset, limits, latest)
        summary.budgets.extend(use_message(use, latest.get(use.id)) for use in budgets)
        summary.complete &= not more
    return summary


def latest_runs(engine: Engine, toolset: str) -> dict[str, Found]:
    """By count, the latest run that added to it. An id is a hash: only a run shows whose it is."""
    runs = Filter(pb.EntryFilter(selection=pb.SELECTION_RUNS))
    results = SearchPage(engine, toolset, runs, Order.LATEST)
    results.fill(_MOST_ENTRIES, Pace(0.1))
    return _latest_by_count(results.found)


def _latest_by_count(entries: list[Found]) -> dict[str, Found]:
    latest: dict[str, Found] = {}
    started: dict[str, int] = {}
    for found in entries:
        if isinstance(run := found.entry, RunRecord) and not run.copied:
            for take in run.takes:
                if take.shared and run.started >= started.get(take.count, run.started):
                    latest[take.count], started[take.count] = found, run.started
    return latest


def _is_budget(limit: CompiledLimit) -> bool:
    once = limit.fixed_max == 1 and limit.sum is None
    return limit.shared and limit.fixed_max != 0 and not once and limit.counts != Counts.RUNNING


def _fullest(
    engine: Engine, toolset: str, limits: list[CompiledLimit], latest: dict[str, Found]
) -> tuple[list[Use], bool]:
    """Also says whether there were more counts than it looked at."""
    found, more = counts.page(engine, toolset, limits, _MOST_COUNTS)
    if more:
        owners = tuple(limit.id for limit in limits)
        recent = [id for id in latest if id.startswith(owners)][:_MOST_COUNTS]
        found += counts.uses(engine, toolset, limits, recent)
    shares = {use.id: _share(use, max_of(use, latest.get(use.id))) for use in found}
    near = {use.id: use for use in found if shares[use.id] >= _NEAR}
    return sorted(near.values(), key=lambda use: -shares[use.id])[:_MOST_LISTED], bool(more)


def _share(use: Use, most: Amount | None) -> float:
    """A count that cannot be read refuses calls, as a full one does."""
    if use.damage:
        return 1
    return float(min(use.used, 10**300)) / float(min(most, 10**300)) if most else 0
