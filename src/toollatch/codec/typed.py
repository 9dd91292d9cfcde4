"""Typed `Tool` messages, to and from rules. They pass through the same validator as text.

A message's fields have the names of the struct's, which are also spellings of the manifest's keys.
So a new rule key needs nothing here.
"""

import re
from collections.abc import Iterable
from decimal import Decimal
from enum import StrEnum
from typing import Any

from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message
from msgspec import Struct
from msgspec.structs import asdict

from toollatch.formats.fields import key_of
from toollatch.manifest import Manifest, ManifestError, load
from toollatch.manifest.includes import read_toolset
from toollatch.manifest.parsed import Written
from toollatch.manifest.problems import Invalid, Report, place
from toollatch.manifest.source import parse_json
from toollatch.rules import USER_MESSAGE, Rules, Tool
from toollatch.v1 import latch_pb2 as pb

_KEYS_OF_FIELDS = {"long_running": "isLongRunningTool", "needs_approval_when": "needsApproval"}
# A key that takes a flag or text has a field for each.
_TEXT_FIELDS = {"needs_approval": "needs_approval_when", "start_afresh": "start_afresh_label"}


def load_request(request: pb.RegisterRequest, in_force: Rules | None = None) -> Manifest:
    """What the rules `in_force` hold as data stays data, so that they can be registered again."""
    if _has_unknown_fields(request):
        raise ManifestError(
            ["the request has fields that may be rules of a later version; upgrade the sidecar"]
        )
    if not request.manifest:
        return load(_toolset(request, in_force.tools if in_force else ()))
    if any(field.name not in ("toolset", "manifest") for field, _ in request.ListFields()):
        raise ManifestError(["give either 'manifest' or the typed fields, such as tools, not both"])
    return load(request.manifest)


def rules_of(response: pb.DescribeResponse) -> Rules:
    """The sidecar has checked them, so their expressions are not compiled here."""
    report = Report()
    rules = read_toolset(_toolset(response, response.tools), report)
    report.raise_problems()
    return rules


def describe_response(rules: Rules) -> pb.DescribeResponse:
    return pb.DescribeResponse(
        tools=_message(rules.tools),
        unlisted=pb.UNLISTED_ALLOW if rules.unlisted_allowed else pb.UNLISTED_DENY,
        mode=pb.MODE_SHADOW if rules.shadow else pb.MODE_ENFORCE,
        lease=_message(float(rules.lease)),
        define=_message(rules.define),
        revision=rules.revision,
    )


def _has_unknown_fields(request: pb.RegisterRequest) -> bool:
    known = pb.RegisterRequest()
    known.CopyFrom(request)
    known.DiscardUnknownFields()
    return bool(known.ByteSize() != request.ByteSize())


def _toolset(
    message: pb.RegisterRequest | pb.DescribeResponse, accepted: Iterable[Tool | pb.Tool]
) -> dict[str, Any]:
    known_data = {(tool.name, tool.data) for tool in accepted}
    tools = [_entry(tool, (tool.name, tool.data) in known_data) for tool in message.tools]
    return _fields(message, but="tools") | {"tools": tools}


def _entry(tool: pb.Tool, only_data: bool) -> Written:
    try:
        data = parse_json(tool.data or "{}")
    except Invalid as problem:
        raise ManifestError([f"{place(tool.name, 'data')}: {problem}"]) from None
    if not isinstance(data, Written):
        raise ManifestError([f"{place(tool.name, 'data')}: expected a JSON object"])
    fields = _fields(tool, but="data")
    if after := fields.pop("required_after", None):
        fields["required_before_finish"] = {"after": after}
    if (within := fields.pop("operator_within", None)) is not None:
        when = "needs_approval_when" if "needs_approval_when" in fields else "needs_approval"
        fields[when] = {"by": "operator", "when": fields.get(when), "within": within}
    if fields.pop("user_message", False):
        fields["event"] = USER_MESSAGE
    if fields.pop("shadow", False):
        fields["mode"] = "shadow"
    if only_data or key_of(data, "readonly") is None:
        fields["read_only"] = tool.read_only  # false too, so that it wins over a hint in `data`
    rules = [(_KEYS_OF_FIELDS.get(name, name), value) for name, value in fields.items()]
    entry = Written.of([*([("asData", data)] if only_data else data.items()), *rules])
    entry.repeated += data.repeated
    return entry


def _fields(message: Message, but: str = "") -> dict[str, Any]:
    given = message.ListFields()
    fields = {f.name: _written(value, f.enum_type) for f, value in given if f.name != but}
    if label := fields.pop("start_afresh_label", None):
        fields["start_afresh"] = label
    return fields


def _written(value: Any, enum: Any = None) -> Any:
    """A field's value, as a manifest would have it."""
    match value:
        case int() if enum and value in enum.values_by_number:  # the validator refuses others
            return enum.values_by_number[value].name.partition("_")[2]
        case str() | int():
            return value
        case Duration():
            return float(value.seconds + Decimal(value.nanos).scaleb(-9))
        case pb.ArgumentPair():
            return {value.argument: value.other_argument or value.argument}
        case pb.Prerequisite():
            return {"anyOf": _written(value.any_of)}
        case Message():
            return _fields(value)
    if value and hasattr(value[0], "name"):
        return Written.of([(item.name, _fields(item, but="name")) for item in value])
    return list(map(_written, value))


def _message(value: Any, field: str = "") -> Any:
    """A struct, or a field's value, as protobuf's constructors take it."""
    match value:
        case Struct():
            fields = {name: _message(v, name) for name, v in asdict(value).items() if v}
            for flag, text in _TEXT_FIELDS.items():
                if isinstance(fields.get(flag), str):
                    fields[text] = fields.pop(flag)
            if fields.get("event") == USER_MESSAGE:
                fields |= {"event": True, "user_message": True}
            return fields
        case tuple() if field == "prerequisites":
            return [{"any_of": _message(one)} for one in value]
        case tuple() if field == "same":
            return [{"argument": ours, "other_argument": theirs} for ours, theirs in value]
        case tuple():
            return list(map(_message, value))
        case StrEnum():
            return re.sub("(?<=.)(?=[A-Z])", "_", f"{field}_{value}").upper()
        case float():
            whole, nanos = divmod(round(Decimal(value).scaleb(9)), 10**9)
            return Duration(seconds=whole, nanos=nanos)
    return value
