"""Writes rules back as a manifest."""

import json
from typing import Any

from toollatch.formats import fold
from toollatch.formats.tools import wrapper_keys
from toollatch.manifest.keys import TOOL_KEY_BY_FOLD, TOOL_KEYS, TOOLSET_KEYS
from toollatch.manifest.kinds import written
from toollatch.manifest.strays import enclosing_rule, lost_rules
from toollatch.manifest.tool import hints_read_only
from toollatch.rules import Rules, Tool, set_fields


def as_document(rules: Rules) -> dict[str, Any]:
    """The manifest in its usual spelling, without defaults. It loads back to equal rules."""
    tools = [{"name": tool.name, **written(tool, TOOL_KEYS), **_data(tool)} for tool in rules.tools]
    return {**written(rules, TOOLSET_KEYS), "tools": tools}


def _data(tool: Tool) -> dict[str, Any]:
    """An earlier release may have stored, as data, a key that would now be read as a rule."""
    data: dict[str, Any] = json.loads(tool.data)
    wrappers, fields = wrapper_keys(data), set_fields(tool)
    like_rules = {
        key: data.pop(key)
        for key, value in list(data.items())
        if fold(key) in TOOL_KEY_BY_FOLD
        or lost_rules(key, value)
        or enclosing_rule(key, value, fields)
        or key in wrappers
        or (hints_read_only({key: value}) and not tool.read_only)
    }
    return data | {"asData": like_rules} if like_rules else data
