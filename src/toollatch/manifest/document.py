"""Writes rules back as a manifest."""

import json
from typing import Any

from toollatch.manifest.keys import TOOL_KEYS, TOOLSET_KEYS
from toollatch.manifest.kinds import written
from toollatch.rules import Rules


def as_document(rules: Rules) -> dict[str, Any]:
    """The manifest in its usual spelling, without defaults. It loads back to equal rules."""
    tools = [
        {"name": tool.name, **written(tool, TOOL_KEYS), **json.loads(tool.data)}
        for tool in rules.tools
    ]
    return {**written(rules, TOOLSET_KEYS), "tools": tools}
