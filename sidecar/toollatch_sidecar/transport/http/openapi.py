"""An OpenAPI description of the methods, made from their descriptors and their .proto files."""

import re
from collections.abc import Iterable
from functools import cache
from importlib import metadata, resources
from typing import Any, Final, TypeAlias

from google.protobuf.descriptor import FieldDescriptor

from toollatch_sidecar.service.handlers import OPEN
from toollatch_sidecar.transport.http import contract
from toollatch_sidecar.transport.http.contract import Field, MessageType

_Json: TypeAlias = dict[str, Any]

_SCALARS: Final = {FieldDescriptor.TYPE_STRING: "string", FieldDescriptor.TYPE_BOOL: "boolean"}
_WELL_KNOWN: Final[dict[str, _Json]] = {
    "Duration": {"type": "string", "pattern": r"^-?\d+(\.\d{1,9})?s$"},
    "Timestamp": {"type": "string", "format": "date-time"},
}
_ERROR: Final = {
    "type": "object",
    "description": "The request was not answered. It is never a yes.",
    "properties": {
        "code": {"type": "string", "enum": list(contract.HTTP_STATUSES)},
        "message": {"type": "string"},
    },
}
_DECLARATION: Final = re.compile(r"(message|enum|service|rpc|oneof) (\w+)|(?:.* )?(\w+) = \d+")


def describe_methods(paths: Iterable[str]) -> _Json:
    schemas = _Schemas()
    operations = {path: {"post": _operation(path, schemas)} for path in paths}
    return {
        "openapi": "3.1.0",
        "info": {"title": "toollatch", "version": metadata.version("toollatch")},
        "paths": operations,
        "components": {
            "schemas": {**schemas.named, "connect.Error": _ERROR},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(path: str, schemas: "_Schemas") -> _Json:
    method = contract.method_at(path)
    request, reply = schemas.of(method.input_type, True), schemas.of(method.output_type, False)
    return {
        "operationId": method.name,
        "tags": [method.containing_service.name],
        "description": _comment(method, method.containing_service.file),
        "security": [] if path in OPEN else [{"token": []}, {}],
        "requestBody": {"required": True, **_content(request)},
        "responses": {
            "200": {"description": "The reply.", **_content(reply)},
            "default": {"description": "An error.", **_content(_reference("connect.Error"))},
        },
    }


class _Schemas:
    def __init__(self) -> None:
        self.named: dict[str, _Json] = {}

    def of(self, message: MessageType, in_request: bool) -> _Json:
        if contract.is_well_known(message):
            return _WELL_KNOWN[message.name]
        if message.full_name not in self.named:
            self.named[message.full_name] = {
                "type": "object",
                "description": _comment(message, message.file),
                "properties": {
                    field.json_name: self._field(field, in_request)
                    | {"description": _comment(field, message.file)}
                    for field in message.fields
                },
            }
        return _reference(message.full_name)

    def _field(self, field: Field, in_request: bool) -> _Json:
        if in_request and contract.holds_json(field):
            return {} if field.name == "result" else {"type": ["object", "string"]}
        value = self._value(field, in_request)
        return {"type": "array", "items": value} if contract.is_repeated(field) else value

    def _value(self, field: Field, in_request: bool) -> _Json:
        if field.message_type:
            return self.of(field.message_type, in_request)
        if enum := field.enum_type:
            self.named[enum.full_name] = {
                "type": "string",
                "description": _comment(enum, enum.file),
                "enum": [value.name for value in enum.values],
            }
            return _reference(enum.full_name)
        if contract.is_long(field):
            return {"type": ["string", "integer"], "format": "int64"}
        return {"type": _SCALARS.get(field.type, "integer")}


def _reference(name: str) -> _Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _content(schema: _Json) -> _Json:
    return {"content": {"application/json": {"schema": schema}}}


def _comment(declaration: Any, file: Any) -> str:
    return _comments(file.name).get(declaration.full_name.removeprefix(f"{file.package}."), "")


@cache
def _comments(file: str) -> dict[str, str]:
    """By `Name` and `Name.member`. Descriptors lack them, so they come from the packaged source."""
    package, _, path = file.partition("/")
    if package != "toollatch":
        return {}
    comments, above, outer = {}, [], ""
    for line in (resources.files(package) / path).read_text("utf-8").splitlines():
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
