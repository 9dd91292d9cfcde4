"""Entries of the record as flat documents: one shape for `runs --json`, JSON Lines and CSV."""

from datetime import UTC
from typing import Any, Final

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from toollatch.api.operator import shown_values
from toollatch.core.answers import Run
from toollatch.core.kinds import Outcome, Reason
from toollatch.v1 import operator_pb2 as pb

FIELDS: Final = (
    *("time", "conversation", "kind", "run", "tool", "outcome", "ended", "shown"),
    *("approved", "approver", "revision", "groups", "admitted", "copied", "reset"),
    *("reason", "rule", "message", "cause"),
    *("resolved", "settled", "by", "note"),
    *("tools", "limit", "count", "amount", "parent"),
    *("approval", "unknown_groups", "conflict", "unrecorded"),
    *("used", "max", "reset_groups"),
    *("key", "tries", "trace", "adjusted"),
)


def document(entry: pb.Entry) -> dict[str, Any]:
    fields = flattened(entry) | {"kind": entry.WhichOneof("kind")}
    if entry.HasField("run"):
        fields |= {"run": entry.run.id, "outcome": outcome_name(entry.run)}
        fields.setdefault("ended", None)
        fields.pop("unrecorded", None)  # of its violation, where it means nothing
        if entry.run.HasField("resolution"):
            fields["resolved"] = _iso_time(entry.run.resolution.time)
    return {name: fields[name] for name in FIELDS if name in fields}


def flattened(message: Message) -> dict[str, Any]:
    """Its fields as JSON, with those of each inner message that is set. Its own names win."""
    always = (field for field in message.DESCRIPTOR.fields if not field.has_presence)
    fields: dict[str, Any] = {field.name: field.default_value for field in always}
    if "shown" in fields:
        fields["shown"] = {}
    for field, value in message.ListFields():
        name = field.name
        if isinstance(value, (str, int)):
            fields[name] = Reason(int(value)).name if name == "reason" else value
        elif isinstance(value, Timestamp):
            fields[name] = _iso_time(value)
        elif isinstance(value, Message):
            fields = flattened(value) | fields
        elif name == "shown":
            fields[name] = shown_values(value)
        else:
            fields[name] = list(value)
    return fields


def _iso_time(time: Timestamp) -> str:
    return time.ToDatetime().isoformat(timespec="microseconds") + "Z"


def local_time(time: Timestamp) -> str:
    return f"{time.ToDatetime(UTC).astimezone():%Y-%m-%d %H:%M:%S%z}"


def outcome_name(run: Run | pb.RunEntry) -> str:
    return Outcome(run.outcome).name.lower() if run.outcome else "pending"
