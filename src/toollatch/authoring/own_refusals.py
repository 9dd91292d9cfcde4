"""Knows toollatch's own refusals among a recording's results. Those calls never ran."""

import re
from functools import cache
from itertools import chain

from toollatch.formats.fields import first, json_object, text_of
from toollatch.rules import Rules, Tool

_FROM_THE_HOOK = re.compile(
    r"(PreToolUse:\S+ hook error: \[.*?\]|(Command|Tool call) blocked by PreToolUse hook"
    r"|Tool execution blocked): toollatch: "
)
_OUR_WORDS = re.compile(
    r"The call to '(?P<tool>.*?)' was refused: "
    r"|(?P<again>\S+) was not run( again: this same|: it (needs approval|was not|was approved))"
    r"|The call was not run, since toollatch could not check it"
)
# What frameworks and hosts put around a tool's error.
_BEFORE = re.compile(r"(?s)(\w*(Error|Refused): )*(MCP tool '.*\"response\":(?=\{\"content\"))?")
_AFTER = ("\n", " They said: ", " This client cannot ask")


class OwnRefusals:
    """A refusal must be the whole result, and be of that very tool: a tool may quote another's."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._messages = cache(self._authors_messages)

    def holds(self, tool: str, result: str) -> bool:
        text = _unwrapped(result)
        if ours := _OUR_WORDS.match(text):
            named = ours["tool"] or ours["again"] or tool
            # Behind the MCP proxy, a tool has the name that its server gives it.
            return bool(re.fullmatch(rf"(mcp_.+_)?{re.escape(named)}", tool))
        return bool(_FROM_THE_HOOK.match(text)) or any(
            text.startswith(message) and (text[len(message) :] + "\n").startswith(_AFTER)
            for message in self._messages(tool)
        )

    def _authors_messages(self, name: str) -> list[str]:
        tools = tools_over(self._rules, name)
        written = [c.message for t in tools for c in t.require]
        written += [limit.message for tool in tools for limit in tool.limits]
        references = (r for tool in tools for r in chain(tool.blocked_by, *tool.prerequisites))
        written += [reference.message for reference in references if reference.message]
        return [message.strip() for message in written if message.strip()]


def tools_over(rules: Rules, name: str) -> list[Tool]:
    """The tool's own entry, and the groups that cover it."""
    return [tool for tool in rules.tools if tool.name == name or tool.covers_name(name)]


def _unwrapped(text: str) -> str:
    text = _BEFORE.sub("", text, count=1)
    for _ in range(3):  # the deepest is Gemini CLI's, around an MCP server's error
        if not (fields := text.startswith("{") and (json_object(text) or json_object(text[:-3]))):
            break
        text = first(fields, ("error", "message", "llmContent", "content", "text", "result"))
        text = _BEFORE.sub("", text_of(text.get("message") if isinstance(text, dict) else text), 1)
    return text
