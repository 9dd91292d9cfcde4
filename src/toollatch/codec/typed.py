"""Typed `Tool` messages, to and from rules. They pass through the same validator as text.

A message's fields have the names of the struct's, which are also spellings of the manifest's keys.
So a new rule key needs nothing here.
"""

import re
from decimal import Decimal
from enum import StrEnum
from typing import Any

import msgspec
from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message

from toollatch.manifest import Manifest, ManifestError, load
from toollatch.manifest.parsed import Written
from toollatch.manifest.problems import Invalid, place
from toollatch.manifest.source import parse_json
from toollatch.rules import Rules
from toollatch.v1 import latch_pb2 as pb


def load_request(request: pb.RegisterRequest) -> Manifest:
    if _has_unknown_fields(request):
        raise ManifestError(
            ["the request has fields that may be rules of a later version; upgrade the sidecar"]
        )
    if not request.manifest:
        return load({"tools": [], **_document(request)})
    if request.tools or request.unlisted or request.mode or request.HasField("lease"):
        raise ManifestError(
            ["give either 'manifest' or the typed fields (tools, unlisted, mode, lease), not both"]
        )
    return load(request.manifest)


def rules_of(response: pb.DescribeResponse) -> Rules:
    return load(_document(response)).rules


def describe_response(rules: Rules) -> pb.DescribeResponse:
    return pb.DescribeResponse(
        tools=_message(rules.tools),
        unlisted=pb.UNLISTED_ALLOW if rules.unlisted_allowed else pb.UNLISTED_DENY,
        mode=pb.MODE_SHADOW if rules.shadow else pb.MODE_ENFORCE,
        lease=_message(float(rules.lease)),
        revision=rules.revision,
    )


def _has_unknown_fields(request: pb.RegisterRequest) -> bool:
    known = pb.RegisterRequest()
    known.CopyFrom(request)
    known.DiscardUnknownFields()
    return bool(known.ByteSize() != request.ByteSize())


def _document(value: Any, enum: Any = None) -> Any:
    """A message, or a field's value, as a manifest would have it."""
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
            return {"anyOf": _document(value.any_of)}
        case Message():
            fields = {f.name: _document(item, f.enum_type) for f, item in value.ListFields()}
            return _entry(value, fields) if isinstance(value, pb.Tool) else fields
    return list(map(_document, value))


def _entry(tool: pb.Tool, fields: dict[str, Any]) -> Written:
    if after := fields.pop("required_after", None):
        fields["required_before_finish"] = {"after": after}
    if fields.pop("long_running", None):
        fields["isLongRunningTool"] = True
    try:
        data = parse_json(fields.pop("data", "{}"))
    except Invalid as problem:
        raise ManifestError([f"{place(tool.name, 'data')}: {problem}"]) from None
    if not isinstance(data, Written):
        raise ManifestError([f"{place(tool.name, 'data')}: expected a JSON object"])
    entry = Written.of([*data.items(), *fields.items()])
    entry.repeated += data.repeated
    return entry


def _message(value: Any, field: str = "") -> Any:
    """A struct, or a field's value, as protobuf's constructors take it."""
    match value:
        case msgspec.Struct():
            return {name: _message(v, name) for name, v in msgspec.structs.asdict(value).items()}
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
