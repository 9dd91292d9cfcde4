"""Settles a run, and tells the operator if their note did not get on record."""

from toollatch.core.history.notes import Revised
from toollatch.core.operations.inspection import Settle
from toollatch.core.operations.record import RunRecord
from toollatch.engine.engine import Engine
from toollatch.store.base import Order
from toollatch.text import quoted
from toollatch_sidecar.service.record.filters import Filter
from toollatch_sidecar.service.record.search import Walk
from toollatch_sidecar.service.record.steps import Pace


def settle(
    engine: Engine, toolset: str, conversation: str, run: str, outcome: int, by: str, note: str
) -> list[str]:
    """Gives the warnings. A retry finds its own note on record, and so gets none about that."""
    recorded = engine.execute(Settle(toolset, conversation, run, outcome, by, note))
    warnings = list(recorded.warnings)
    # Read afterwards, when the outcome is final: a look before would race with the agent.
    how = _settlement_of(engine, toolset, Filter(conversation, runs_only=True, run=recorded.run))
    if how is None:
        warnings.append("your note was not recorded: the agent had already reported this outcome")
    elif (how.by, how.note) != (by, note):
        who = quoted(how.by) if how.by else "an operator"
        warnings.append(f"your note was not recorded: {who} had already settled the run so")
    return warnings


def _settlement_of(engine: Engine, toolset: str, wanted: Filter) -> Revised | None:
    for _, run in Walk(engine, toolset, wanted, Order.LATEST).page(1, Pace(float("inf"))).found:
        if isinstance(run, RunRecord) and run.revised and isinstance(run.revised.what, Revised):
            return run.revised.what if run.revised.what.settled else None
    return None
