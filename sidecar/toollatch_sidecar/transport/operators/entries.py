"""The record and its filter, to and from protobuf messages."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import msgspec
from google.protobuf.timestamp_pb2 import Timestamp

from toollatch.bounds import MAX_ARGUMENTS
from toollatch.core.history import notes
from toollatch.core.kinds import Outcome, Reason
from toollatch.core.operations.record import Event, RunRecord
from toollatch.core.operations.usage import Use
from toollatch.errors import InvalidArgument
from toollatch.v1 import operator_pb2 as pb
from toollatch_sidecar.service.record.filters import Filter
from toollatch_sidecar.service.record.search import Found
from toollatch_sidecar.service.record.summary import max_of

_Fields = dict[str, Any]


def filter_of(given: pb.EntryFilter) -> Filter:
    known = (
        given.selection in pb.Selection.values()
        and given.outcome in (0, *Outcome)
        and given.reason in (0, *Reason)
    )
    if not known:
        raise InvalidArgument("the filter has a selection, outcome or reason that does not exist")
    if len(given.shown) > MAX_ARGUMENTS:
        raise InvalidArgument(f"the filter has over {MAX_ARGUMENTS:,} shown values")
    return Filter(
        conversation=given.conversation,
        runs_only=given.selection == pb.SELECTION_RUNS,
        broken_only=given.selection == pb.SELECTION_BROKEN_RULES,
        outcome=given.outcome,
        pending=given.pending,
        tool=given.tool,
        rule=given.rule,
        reason=given.reason,
        shown=tuple(given.shown),
        since=microseconds(given.since) if given.HasField("since") else Filter.since,
        until=microseconds(given.until) if given.HasField("until") else Filter.until,
    )


def entry_message(found: Found) -> pb.Entry:
    conversation, entry = found
    if isinstance(entry, RunRecord):
        return pb.Entry(conversation=conversation, time=timestamp(entry.started), run=_run(entry))
    return pb.Entry(conversation=conversation, time=timestamp(entry.time), **_event(entry))


def use_message(use: Use, example: Found | None = None) -> pb.CountUse:
    return pb.CountUse(
        limit=use.limit.rule,
        id=use.id,
        used=_decimal(use.used),
        max=use.limit.written.max,
        example=None if example is None else entry_message(example),
        damage=use.damage,
        known_max=_decimal(max_of(use, example)),
        last_free=use.last_free and entry_message(Found("", Event(*use.last_free))),
    )


def timestamp(time: int) -> Timestamp:
    seconds, rest = divmod(time, 1_000_000)
    return Timestamp(seconds=seconds, nanos=rest * 1000)


def microseconds(time: Timestamp) -> int:
    return time.seconds * 1_000_000 + time.nanos // 1000


def _run(run: RunRecord) -> _Fields:
    fields: _Fields = {
        "id": run.id,
        "tool": run.tool,
        "outcome": run.outcome,
        "ended": None if run.ended is None else timestamp(run.ended),
        "revision": run.revision,
        "approved": run.approved,
        "approval": run.approval,
        "approver": run.approver,
        "doubtful": run.doubtful,
        "unknown_groups": run.unknown_groups,
        "conflict": None if run.conflict is None else timestamp(run.conflict),
        "shown": _shown(run.shown),
        "groups": run.groups,
        "admitted": run.admitted,
        "copied": run.copied,
        "reset": run.reset,
        "reset_groups": run.reset_groups,
        "needs_report": run.needs_report,
        "violation": run.violation and _refusal(run.violation),
    }
    if run.revised and isinstance(how := run.revised.what, notes.Revised):
        time = timestamp(run.revised.time)
        fields["resolution"] = {
            "time": time,
            "settled": how.settled,
            "by": how.by,
            "note": how.note,
        }
    return fields


def _event(event: Event) -> _Fields:
    match what := event.what:
        case notes.Refusal():
            return {"refusal": _refusal(what) | {"unrecorded": event.unrecorded}}
        case notes.Cleared(tools, by, note):
            return {"reset": pb.ResetEntry(tools=tools, by=by, note=note)}
        case notes.Freed(count, limit, amount, by, note):
            text = _decimal(amount)
            return {"free": pb.FreeEntry(limit=limit, count=count, amount=text, by=by, note=note)}
        case notes.Forked(parent):
            return {"fork": pb.ForkEntry(parent=parent)}
        case notes.Deleted():
            return {"delete": pb.DeleteEntry()}
    raise TypeError(type(what))


def _refusal(refusal: notes.Refusal) -> _Fields:
    fields = msgspec.structs.asdict(refusal) | {"shown": _shown(refusal.shown or {})}
    if excess := refusal.excess:
        amounts = {name: _decimal(getattr(excess, name)) for name in ("used", "amount", "max")}
        fields["excess"] = {"count": excess.count, **amounts}
    return fields


def _shown(shown: Mapping[str, Any]) -> list[_Fields]:
    return [{"name": name, "value": msgspec.json.encode(value)} for name, value in shown.items()]


def _decimal(amount: notes.Amount | None) -> str:
    """With no exponent, and no zeros at the end of a fraction."""
    text = "" if amount is None else format(Decimal(amount), "f")
    return text.rstrip("0").rstrip(".") if "." in text else text
