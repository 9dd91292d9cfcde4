"""Entries of the record as flat documents: one shape for `runs --json`, JSON Lines and CSV."""

import json
from datetime import UTC
from typing import Any, Final

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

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
)


def document(entry: pb.Entry) -> dict[str, Any]:
    fields = flattened(entry) | {"kind": entry.WhichOneof("kind")}
    if entry.HasField("run"):
        resolved = flattened(entry.run).get("time")  # its resolution's
        fields |= {"run": entry.run.id, "outcome": outcome_name(entry.run)}
        fields |= {"resolved": resolved} if resolved else {}
        fields.setdefault("ended", None)
        fields.pop("unrecorded", None)  # of its violation, where it means nothing
    return {name: fields[name] for name in FIELDS if name in fields}


def flattened(message: Message) -> dict[str, Any]:
    """Its fields as JSON, with those of each inner message that is set. Its own names win."""
    fields: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        name, value = field.name, getattr(message, field.name)
        if field.has_presence and not message.HasField(name):
            continue
        if isinstance(value, Timestamp):
            fields[name] = value.ToDatetime().isoformat(timespec="microseconds") + "Z"
        elif isinstance(value, Message):
            fields = flattened(value) | fields
        elif name == "shown":
            fields[name] = {argument.name: json.loads(argument.value) for argument in value}
        elif name == "reason":
            fields[name] = Reason(value).name
        else:
            fields[name] = value if isinstance(value, str | int) else list(value)
    return fields


def local_time(time: Timestamp) -> str:
    return f"{time.ToDatetime(UTC).astimezone():%Y-%m-%d %H:%M:%S%z}"


def outcome_name(run: Run | pb.RunEntry) -> str:
    return Outcome(run.outcome).name.lower() if run.outcome else "pending"
