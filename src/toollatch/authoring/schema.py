"""A JSON Schema for manifests, for completion in editors."""

from typing import Any

from toollatch.formats.schemas import SCHEMA_KEYS
from toollatch.manifest.keys import TOOL_KEYS, TOOLSET_KEYS
from toollatch.manifest.kinds import NAME, defined, properties
from toollatch.manifest.references import REFERENCE


def manifest_schema() -> dict[str, Any]:
    """Knows each key's usual spelling and its values, but not how tools refer to each other."""
    tool_properties = {
        "name": {"description": "The name that the model calls the tool by.", **NAME.schema},
        "description": {"description": "Kept as data, like every key that is not a rule."},
        **properties(TOOL_KEYS),
        **{key: {"description": "The JSON Schema of the tool's arguments."} for key in SCHEMA_KEYS},
        "annotations": {"description": "MCP's hints. Without readOnly, readOnlyHint counts as it."},
        "function": {
            "description": "The tool itself, in OpenAI's form.",
            "if": {"type": "object"},
            "then": defined("tool"),
        },
    }
    tools = {"type": "array", "items": defined("tool"), "minItems": 1}
    toolset = {
        "properties": {"tools": {"anyOf": [tools, defined("tool")]}, **properties(TOOLSET_KEYS)}
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "toollatch manifest",
        "anyOf": [
            {"type": "object", "required": ["tools"], **toolset},
            # One file of several may have no tools.
            {"type": "object", "minProperties": 1, "additionalProperties": False, **toolset},
            tools,
            {"allOf": [defined("tool"), {"not": {"required": ["tools"]}}]},
        ],
        "definitions": {
            "tool": {
                "type": "object",
                "properties": tool_properties,
                "anyOf": [{"required": ["name"]}, {"required": ["function"]}],
            },
            "reference": REFERENCE.schema,
        },
    }
