"""The record as protobuf messages. Times that are numbers are microseconds since 1970."""

from contextlib import suppress
from decimal import Decimal
from typing import Any, Final, NamedTuple

import msgspec
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.timestamp_pb2 import Timestamp

from toollatch.core._core import amount_of
from toollatch.core.history import notes
from toollatch.core.operations.record import Event, RunRecord
from toollatch.core.operations.usage import Use
from toollatch.engine.registry import Pause
from toollatch.v1 import latch_pb2
from toollatch.v1 import operator_pb2 as pb
from toollatch.values import ExpressionError

# The field of `Entry` that each kind of event goes into.
_KINDS: Final[dict[type, str]] = {
    notes.Refusal: "refusal",
    notes.Cleared: "reset",
    notes.Freed: "free",
    notes.Forked: "fork",
    notes.Deleted: "delete",
    notes.Decided: "decision",
}


class Found(NamedTuple):
    conversation: str
    entry: RunRecord | Event


def entry_message(found: Found) -> pb.Entry:
    conversation, entry = found
    if isinstance(entry, RunRecord):
        time, kind, fields = entry.started, "run", _fields(pb.RunEntry.DESCRIPTOR, entry)
        if revised := entry.revised:
            fields["resolution"] = _fields(pb.Resolution.DESCRIPTOR, revised, revised.what)
    else:
        time, kind = entry.time, _KINDS[type(entry.what)]
        fields = _fields(pb.Entry.DESCRIPTOR.fields_by_name[kind].message_type, entry, entry.what)
    return pb.Entry(conversation=conversation, time=timestamp(time), **{kind: fields})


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


def pause_message(pause: Pause) -> latch_pb2.Pause:
    return latch_pb2.Pause(**_fields(latch_pb2.Pause.DESCRIPTOR, pause))


def timestamp(time: int) -> Timestamp:
    seconds, rest = divmod(time, 1_000_000)
    return Timestamp(seconds=seconds, nanos=rest * 1000)


def microseconds(time: Timestamp) -> int:
    return time.seconds * 1_000_000 + time.nanos // 1000


def _fields(message: Any, *sources: object) -> Any:
    """Each field of that kind of message, from the sources' attribute of the same name."""
    return {
        field.name: _value(field, value)
        for source in sources
        for field in message.fields
        if (value := getattr(source, field.name, None)) is not None
    }


def _value(field: FieldDescriptor, value: Any) -> Any:
    if field.name == "shown":
        return [{"name": name, "value": msgspec.json.encode(one)} for name, one in value.items()]
    if inner := field.message_type:
        return timestamp(value) if inner.name == "Timestamp" else _fields(inner, value)
    is_amount = field.type == field.TYPE_STRING and isinstance(value, int | Decimal)
    return _decimal(value) if is_amount else value


def _decimal(amount: notes.Amount | None) -> str:
    """With no exponent, and no zeros at the end of a fraction."""
    text = "" if amount is None else format(Decimal(amount), "f")
    return text.rstrip("0").rstrip(".") if "." in text else text
