"""Typed `Tool` messages, to and from rules. They pass through the same validator as text."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from google.protobuf.duration_pb2 import Duration

from toollatch.manifest import Manifest, ManifestError, load
from toollatch.manifest.parsed import Written
from toollatch.manifest.problems import Invalid, place
from toollatch.manifest.source import parse_json
from toollatch.rules import Reference, Rerun, Rules, Tool
from toollatch.v1 import latch_pb2 as pb

_RERUNS = {
    Rerun.ALLOWED: pb.RERUN_ALLOWED,
    Rerun.DISABLED: pb.RERUN_DISABLED,
    Rerun.DIFFERENT_PARAMETERS: pb.RERUN_ALLOWED_WITH_DIFFERENT_PARAMETERS,
}
# A number that is in none of these is passed on, for the validator to refuse.
_RERUN_WORDS = {0: None} | {int(number): rerun for rerun, number in _RERUNS.items()}
_UNLISTED_WORDS = {0: None, pb.UNLISTED_DENY: "deny", pb.UNLISTED_ALLOW: "allow"}
_MODE_WORDS = {0: None, pb.MODE_ENFORCE: "enforce", pb.MODE_SHADOW: "shadow"}


def load_request(request: pb.RegisterRequest) -> Manifest:
    if _has_unknown_fields(request):
        raise ManifestError(
            ["the request has fields that may be rules of a later version; upgrade the sidecar"]
        )
    if not request.manifest:
        return load(_document(request))
    if request.tools or request.unlisted or request.mode or request.HasField("lease"):
        raise ManifestError(
            ["give either 'manifest' or the typed fields (tools, unlisted, mode, lease), not both"]
        )
    return load(request.manifest)


def rules_of(response: pb.DescribeResponse) -> Rules:
    return load(_document(response)).rules


def describe_response(rules: Rules) -> pb.DescribeResponse:
    return pb.DescribeResponse(
        tools=[_tool_message(tool) for tool in rules.tools],
        unlisted=pb.UNLISTED_ALLOW if rules.unlisted_allowed else pb.UNLISTED_DENY,
        mode=pb.MODE_SHADOW if rules.shadow else pb.MODE_ENFORCE,
        lease=_duration_message(rules.lease),
        revision=rules.revision,
    )


def _has_unknown_fields(request: pb.RegisterRequest) -> bool:
    known = pb.RegisterRequest()
    known.CopyFrom(request)
    known.DiscardUnknownFields()
    return bool(known.ByteSize() != request.ByteSize())


def _document(message: pb.RegisterRequest | pb.DescribeResponse) -> dict[str, Any]:
    return {
        "tools": [_entry(tool) for tool in message.tools],
        "unlisted": _UNLISTED_WORDS.get(message.unlisted, message.unlisted),
        "mode": _MODE_WORDS.get(message.mode, message.mode),
        "lease": _seconds(message, "lease"),
    }


def _entry(tool: pb.Tool) -> Written:
    required: object = tool.required_before_finish or None
    if tool.required_after:
        required = {"after": list(tool.required_after)}
    rules = {
        "name": tool.name,
        "prerequisites": [{"anyOf": _references(one.any_of)} for one in tool.prerequisites] or None,
        "rerun": _RERUN_WORDS.get(tool.rerun, tool.rerun),
        "blockedBy": _references(tool.blocked_by) or None,
        "maxRuns": tool.max_runs if tool.HasField("max_runs") else None,
        "compareParameters": list(tool.compare_parameters) or None,
        "ignoreParameters": list(tool.ignore_parameters) or None,
        "rerunAfter": _references(tool.rerun_after) or None,
        "rerunWindow": _seconds(tool, "rerun_window"),
        "undoneBy": _references(tool.undone_by) or None,
        "validFor": _seconds(tool, "valid_for"),
        "needsApproval": tool.needs_approval or None,
        "event": tool.event or None,
        "requiredBeforeFinish": required,
        "isLongRunningTool": tool.long_running or None,
    }
    data = _data(tool)
    entry = Written.of([*data.items(), *(rule for rule in rules.items() if rule[1] is not None)])
    entry.repeated += data.repeated
    return entry


def _data(tool: pb.Tool) -> Written:
    try:
        data = parse_json(tool.data or "{}")
    except Invalid as problem:
        raise ManifestError([f"{place(tool.name, 'data')}: {problem}"]) from None
    if not isinstance(data, Written):
        raise ManifestError([f"{place(tool.name, 'data')}: expected a JSON object"])
    return data


def _references(references: Iterable[pb.Reference]) -> list[dict[str, Any]]:
    return [
        {
            "tool": reference.tool,
            "same": [{p.argument: p.other_argument or p.argument} for p in reference.same] or None,
        }
        for reference in references
    ]


def _seconds(message: Any, field: str) -> float | None:
    if not message.HasField(field):
        return None
    duration = getattr(message, field)
    return float(duration.seconds + Decimal(duration.nanos).scaleb(-9))


def _tool_message(tool: Tool) -> pb.Tool:
    return pb.Tool(
        name=tool.name,
        prerequisites=[pb.Prerequisite(any_of=_reference_messages(g)) for g in tool.prerequisites],
        rerun=_RERUNS[tool.rerun],
        blocked_by=_reference_messages(tool.blocked_by),
        max_runs=tool.max_runs,
        compare_parameters=tool.compare_parameters,
        ignore_parameters=tool.ignore_parameters,
        rerun_after=_reference_messages(tool.rerun_after),
        rerun_window=_duration_message(tool.rerun_window),
        undone_by=_reference_messages(tool.undone_by),
        valid_for=_duration_message(tool.valid_for),
        needs_approval=tool.needs_approval,
        event=tool.event,
        required_before_finish=tool.required_before_finish,
        required_after=tool.required_after,
        long_running=tool.long_running,
        data=tool.data,
    )


def _reference_messages(references: Iterable[Reference]) -> list[pb.Reference]:
    return [
        pb.Reference(
            tool=reference.tool,
            same=[pb.ArgumentPair(argument=a, other_argument=b) for a, b in reference.same],
        )
        for reference in references
    ]


def _duration_message(seconds: float | None) -> Duration | None:
    if seconds is None:
        return None
    whole, nanos = divmod(round(Decimal(seconds).scaleb(9)), 10**9)
    return Duration(seconds=whole, nanos=nanos)
