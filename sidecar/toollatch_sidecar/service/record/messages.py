"""The record as protobuf messages. Times that are numbers are microseconds since 1970."""

from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any, Final, NamedTuple

import msgspec
from google.protobuf.timestamp_pb2 import Timestamp

from toollatch.core._core import amount_of
from toollatch.core.history import notes
from toollatch.core.operations.record import Event, RunRecord
from toollatch.core.operations.usage import Use
from toollatch.v1 import operator_pb2 as pb
from toollatch.values import ExpressionError

_Fields = dict[str, Any]

_RUN_FIELDS: Final = {*pb.RunEntry.DESCRIPTOR.fields_by_name} & {*RunRecord.__struct_fields__}


class Found(NamedTuple):
    conversation: str
    entry: RunRecord | Event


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


def max_of(use: Use, run: Found | None) -> notes.Amount | None:
    """A `max` that is an expression is known only if the latest run shows the value it reads."""
    if use.limit.fixed_max is None and run and isinstance(run.entry, RunRecord):
        shown = run.entry.shown.get(use.limit.written.max.removeprefix("args."))
        with suppress(ExpressionError):
            return amount_of(shown)
    return use.limit.fixed_max


def timestamp(time: int) -> Timestamp:
    seconds, rest = divmod(time, 1_000_000)
    return Timestamp(seconds=seconds, nanos=rest * 1000)


def microseconds(time: Timestamp) -> int:
    return time.seconds * 1_000_000 + time.nanos // 1000


def _run(run: RunRecord) -> _Fields:
    fields = {name: getattr(run, name) for name in _RUN_FIELDS} | {
        "ended": None if run.ended is None else timestamp(run.ended),
        "conflict": None if run.conflict is None else timestamp(run.conflict),
        "shown": _shown(run.shown),
        "violation": run.violation and _refusal(run.violation),
    }
    if run.revised and isinstance(how := run.revised.what, notes.Revised):
        fields["resolution"] = pb.Resolution(
            time=timestamp(run.revised.time), settled=how.settled, by=how.by, note=how.note
        )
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
