"""An OpenAPI description of the methods, made from their descriptors and their .proto files."""

import re
from collections.abc import Iterable
from functools import cache
from importlib import metadata, resources
from typing import Any, Final, TypeAlias

from google.protobuf.descriptor import FieldDescriptor

from toollatch_sidecar.service.handlers import OPEN
from toollatch_sidecar.transport.http import json_codec
from toollatch_sidecar.transport.http.json_codec import Field, MessageType

_Json: TypeAlias = dict[str, Any]

_SCALARS: Final = {FieldDescriptor.TYPE_STRING: "string", FieldDescriptor.TYPE_BOOL: "boolean"}
_WELL_KNOWN: Final[dict[str, _Json]] = {
    "Duration": {"type": "string", "pattern": r"^-?\d+(\.\d{1,9})?s$"},
    "Timestamp": {"type": "string", "format": "date-time"},
}
_DECLARATION: Final = re.compile(r"(message|enum|service|rpc|oneof) (\w+)|(?:.* )?(\w+) = \d+")


def describe(paths: Iterable[str], error_codes: Iterable[str]) -> _Json:
    error = {
        "type": "object",
        "description": "The request was not answered. It is never a yes.",
        "properties": {
            "code": {"type": "string", "enum": list(error_codes)},
            "message": {"type": "string"},
        },
    }
    schemas: _Json = {"connect.Error": error}
    operations = {path: {"post": _operation(path, schemas)} for path in paths}
    return {
        "openapi": "3.1.0",
        "info": {"title": "toollatch", "version": metadata.version("toollatch")},
        "paths": operations,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(path: str, schemas: _Json) -> _Json:
    method = json_codec.method_at(path)
    request = _message(method.input_type, True, schemas)
    reply = _message(method.output_type, False, schemas)
    error = {"$ref": "#/components/schemas/connect.Error"}
    return {
        "operationId": method.name,
        "tags": [method.containing_service.name],
        "description": _comment(method),
        "security": [] if path in OPEN else [{"token": []}, {}],
        "requestBody": {"required": True, **_content(request)},
        "responses": {
            "200": {"description": "The reply.", **_content(reply)},
            "default": {"description": "An error.", **_content(error)},
        },
    }


def _message(message: MessageType, in_request: bool, schemas: _Json) -> _Json:
    """Its schema, or a reference to the one that it adds to `schemas`."""
    if json_codec.is_well_known(message):
        return _WELL_KNOWN[message.name]
    properties = {
        field.json_name: _field(field, in_request, schemas) | {"description": _comment(field)}
        for field in message.fields
    }
    return _named(message, {"type": "object", "properties": properties}, schemas)


def _field(field: Field, in_request: bool, schemas: _Json) -> _Json:
    if in_request and json_codec.holds_json(field):
        return {} if field.name == "result" else {"type": ["object", "string"]}
    if field.message_type:
        value = _message(field.message_type, in_request, schemas)
    elif enum := field.enum_type:
        value = _named(enum, {"type": "string", "enum": list(enum.values_by_name)}, schemas)
    elif json_codec.is_long(field):
        value = {"type": ["string", "integer"], "format": "int64"}
    else:
        value = {"type": _SCALARS.get(field.type, "integer")}
    return {"type": "array", "items": value} if json_codec.is_repeated(field) else value


def _named(declaration: Any, schema: _Json, schemas: _Json) -> _Json:
    schemas.setdefault(declaration.full_name, schema | {"description": _comment(declaration)})
    return {"$ref": f"#/components/schemas/{declaration.full_name}"}


def _content(schema: _Json) -> _Json:
    return {"content": {"application/json": {"schema": schema}}}


def _comment(declaration: Any) -> str:
    return _comments().get(declaration.full_name.removeprefix("toollatch.v1."), "")


@cache
def _comments() -> dict[str, str]:
    """By `Name` and `Name.member`. Descriptors lack them, so they come from the packaged source."""
    files = [resources.files("toollatch.v1") / f"{name}.proto" for name in ("latch", "operator")]
    comments, above, outer = {}, [], ""
    for line in "".join(file.read_text("utf-8") for file in files).splitlines():
        if (text := line.strip()).startswith("//"):
            above.append(text.removeprefix("//").strip())
            continue
        if match := _DECLARATION.match(text):
            name = match[2] or match[3]
            if line == text:
                outer = name
            comments[name if line == text else f"{outer}.{name}"] = " ".join(above)
        above = []
    return comments
