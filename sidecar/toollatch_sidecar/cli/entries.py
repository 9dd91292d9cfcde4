"""Entries of the record as flat documents: one shape for `runs --json`, JSON Lines and CSV."""

import json
from collections.abc import Iterable
from datetime import UTC
from typing import Any, Final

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
    kind = entry.WhichOneof("kind")
    fields: dict[str, Any] = {
        "time": iso_time(entry.time),
        "conversation": entry.conversation,
        "kind": kind,
    }
    match kind:
        case "run":
            fields |= _run(entry.run)
        case "refusal":
            refusal = entry.refusal
            fields |= {"tool": refusal.tool, "shown": _shown(refusal.shown), **_broken(refusal)}
            fields |= _picked(refusal, "approval", "approver", "unrecorded")
            fields["groups"] = list(refusal.groups)
        case "reset":
            fields |= {"tools": list(entry.reset.tools), **_picked(entry.reset, "by", "note")}
        case "free":
            fields |= _picked(entry.free, "limit", "count", "amount", "by", "note")
        case "fork":
            fields["parent"] = entry.fork.parent
    return fields


def iso_time(time: Timestamp) -> str:
    return time.ToDatetime().isoformat(timespec="microseconds") + "Z"


def local_time(time: Timestamp) -> str:
    return f"{time.ToDatetime(UTC).astimezone():%Y-%m-%d %H:%M:%S%z}"


def outcome_name(run: Run | pb.RunEntry) -> str:
    return Outcome(run.outcome).name.lower() if run.outcome else "pending"


def _run(run: pb.RunEntry) -> dict[str, Any]:
    fields = {
        "run": run.id,
        "tool": run.tool,
        "outcome": outcome_name(run),
        "ended": iso_time(run.ended) if run.HasField("ended") else None,
        "shown": _shown(run.shown),
        "groups": list(run.groups),
        **_picked(run, "approved", "approver", "revision", "admitted", "copied", "reset"),
        "approval": run.approval,
        "unknown_groups": list(run.unknown_groups),
        "reset_groups": list(run.reset_groups),
    }
    if run.HasField("conflict"):
        fields["conflict"] = iso_time(run.conflict)
    if run.HasField("violation"):
        fields |= _broken(run.violation)
    if run.HasField("resolution"):
        fields["resolved"] = iso_time(run.resolution.time)
        fields |= _picked(run.resolution, "settled", "by", "note")
    return fields


def _broken(refusal: pb.RefusalEntry) -> dict[str, Any]:
    fields = {"reason": Reason(refusal.reason).name, **_picked(refusal, "rule", "message", "cause")}
    if refusal.HasField("excess"):
        fields |= _picked(refusal.excess, "count", "used", "amount", "max")
    return fields


def _shown(shown: Iterable[pb.ShownArgument]) -> dict[str, Any]:
    return {argument.name: json.loads(argument.value) for argument in shown}


def _picked(message: object, *names: str) -> dict[str, Any]:
    return {name: getattr(message, name) for name in names}
