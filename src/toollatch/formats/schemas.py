"""The JSON Schema of a tool's arguments, in standard spelling."""

from collections.abc import Mapping
from typing import Any

from toollatch.bounds import MAX_NESTING
from toollatch.formats import gemini
from toollatch.formats.fields import fold, key_of
from toollatch.formats.tools import listed
from toollatch.outcomes.results import parsed

SCHEMA_KEYS = (
    "parameters",
    "jsonSchema",
    "argumentSchema",
    "inputSchema",
    "input_schema",
    "parametersJsonSchema",
)
_FOLDED_KEYS = tuple(dict.fromkeys(map(fold, SCHEMA_KEYS)))
_BOXES = ("json", "jsonSchema")  # Bedrock's and the AI SDK's
_MAPS_OF_SCHEMAS = frozenset(("properties", "patternProperties", "$defs", "definitions"))
_SCHEMAS = frozenset(("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"))
_MAY_BE_NULL = frozenset(("default", "const"))


def argument_schema(tool: Mapping[Any, Any]) -> dict[str, Any] | None:
    """Takes any provider's tool, or a manifest's data about one. The tool is not changed."""
    for level in listed(tool).levels:
        for folded in _FOLDED_KEYS:
            schema = _unboxed(level.get(key_of(level, folded)))
            if isinstance(schema, Mapping) and schema:
                return dict(_standard(schema, 0))
    return None


def _unboxed(schema: object) -> object:
    if isinstance(schema, Mapping) and "properties" not in schema:
        schema = next((schema[box] for box in _BOXES if box in schema), schema)
    return parsed(schema) if isinstance(schema, str) else schema  # Bedrock's streams take text


def _standard(schema: object, depth: int) -> Any:
    if not isinstance(schema, Mapping) or depth > MAX_NESTING:
        return schema
    # An SDK's dump has null for every field that is not set, `default` among them.
    dumped = any(value is None and key not in _MAY_BE_NULL for key, value in schema.items())
    standard: dict[str, Any] = {}
    for key, value in schema.items():
        key = gemini.SCHEMA_KEYWORDS.get(key, key)
        if value is None and (dumped or key not in _MAY_BE_NULL):
            continue
        if key in _MAPS_OF_SCHEMAS and isinstance(value, Mapping):
            value = {name: _standard(inner, depth + 1) for name, inner in value.items()}
        elif key in _SCHEMAS and isinstance(value, list | tuple):
            value = [_standard(inner, depth + 1) for inner in value]
        elif key in _SCHEMAS:
            value = _standard(value, depth + 1)
        elif key == "$ref" and isinstance(value, str) and value.startswith("#/defs/"):
            value = value.replace("defs", "$defs", 1)
        standard[key] = value
    _settle_type(standard)
    return standard


def _settle_type(schema: dict[str, Any]) -> None:
    written = schema.pop("type", [])
    given = written if isinstance(written, list | tuple) else [written]
    types = [kind.lower() for kind in given if isinstance(kind, str) and kind != "TYPE_UNSPECIFIED"]
    if schema.pop("nullable", False) is True:
        if types and "null" not in types:
            types.append("null")
        if isinstance(schema.get("anyOf"), list):
            schema["anyOf"].append({"type": "null"})
    if types:
        schema["type"] = types[0] if len(types) == 1 else types
