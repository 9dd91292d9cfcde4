"""Settles a run, and tells the operator if their note did not get on record."""

from toollatch.core._core import Settle, toolset_name
from toollatch.core.history.notes import Revised
from toollatch.core.kinds import Outcome
from toollatch.core.operations.record import RunRecord
from toollatch.core.operations.usage import signed
from toollatch.engine.engine import Engine
from toollatch.errors import FailedPrecondition
from toollatch.operators.filters import Filter
from toollatch.operators.search import Walk
from toollatch.operators.steps import Pace
from toollatch.store.base import Order
from toollatch.v1 import operator_pb2 as pb


def settle(engine: Engine, request: pb.SettleRequest) -> list[str]:
    """Gives the warnings. A retry finds its own note on record, and so gets none about that."""
    toolset, conversation, run = toolset_name(request.toolset), request.conversation, request.run
    given = {field.name: value for field, value in request.ListFields()}
    report = {name: given[name] for name in ("result", "arguments", "context") if name in given}
    signature = request.by, request.note
    settle = Settle(toolset, conversation, run, request.outcome, *signature, **report)
    # The record is read afterwards, when the outcome is final: a look before would race.
    try:
        recorded = engine.execute(settle)
    except FailedPrecondition as error:
        if (how := _settlement_of(engine, toolset, conversation, run)) is None:
            raise
        raise FailedPrecondition(_too_late(how)) from error
    how = _settlement_of(engine, toolset, conversation, recorded.run)
    is_theirs = how is not None and (how.by, how.note) == signature
    return [*recorded.warnings, *([] if is_theirs else [_too_late(how)])]


def _too_late(how: Revised | None) -> str:
    if how is None:
        return "your note was not recorded: the agent had already reported this outcome"
    outcome = Outcome(how.outcome).name.lower()
    return f"your note was not recorded: the run was already settled as {outcome} {signed(how)}"


def _settlement_of(engine: Engine, toolset: str, conversation: str, id: str) -> Revised | None:
    wanted = Filter(pb.EntryFilter(conversation=conversation, selection=pb.SELECTION_RUNS), id)
    for _, run in Walk(engine, toolset, wanted, Order.LATEST).page(1, Pace(float("inf"))).found:
        if isinstance(run, RunRecord) and run.revised and isinstance(run.revised.what, Revised):
            return run.revised.what if run.revised.what.settled else None
    return None
