"""Writes rules back as a manifest."""

import json
from collections.abc import Iterable
from typing import Any

from toollatch.manifest.keys import TOOL_KEYS, TOOLSET_KEYS, Key
from toollatch.rules import Rules, Tool

_DEFAULT_TOOL = Tool("")
_DEFAULT_RULES = Rules(())


def as_document(rules: Rules) -> dict[str, Any]:
    """The manifest in its usual spelling, without defaults. It loads back to equal rules."""
    tools = [
        {"name": tool.name, **written_rules(tool), **json.loads(tool.data)} for tool in rules.tools
    ]
    return {**_written(rules, _DEFAULT_RULES, TOOLSET_KEYS), "tools": tools}


def written_rules(tool: Tool) -> dict[str, Any]:
    """One tool's rule keys."""
    written = _written(tool, _DEFAULT_TOOL, TOOL_KEYS)
    if tool.required_after:
        written["requiredBeforeFinish"] = {"after": list(tool.required_after)}
    return written


def _written(struct: object, default: object, keys: Iterable[Key]) -> dict[str, Any]:
    return {
        key.name: key.kind.write(value)
        for key in keys
        if (value := getattr(struct, key.field, None)) != getattr(default, key.field, None)
    }
