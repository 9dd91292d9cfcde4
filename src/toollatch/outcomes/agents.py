"""A coding agent's call as its tool gets it, and how it ended.

An `event` has the fields that the host gives a hook after a tool: `hook_event_name`, `tool_name`,
`tool_input`, and `tool_response` or `error`. Codex leaves out a command's `exit_code`, so whoever
reads its transcript adds that. `ending_in(host, event)` says how the call ended. With a `task`, it
is still running, and `ended_tasks` may say later.

Beside its shapes, a host's table lists:

    addedArguments  Those that the host adds to any tool's own. Rules never see them.
    hostArguments   By tool, those that only tell the host how to run or show the call. Rules can
                    read them, but they do not make a repeat a new call.
    unhookedTools   The model's tools that never reach the rules, or the name under which they do.
"""

import json
import re
from collections.abc import Iterator

from toollatch.outcomes import Any
from toollatch.outcomes.results import may_be_wrapper, parsed, tool_value
from toollatch.outcomes.table import Ending, ending_in, table, value_at

CLAUDE_CODE, CODEX, GEMINI_CLI = HOSTS = "claude-code", "codex", "gemini-cli"


def call_of(host: str, name: str, tool_input: object) -> tuple[str, str, str]:
    """A `Call`'s `tool`, `arguments` and `validated`. Expressions read the last; either matches."""
    tool = table(host)["unhookedTools"].get(name) or name
    readable = _without(tool_input, table(host)["addedArguments"])
    compared = _without(readable, table(host)["hostArguments"].get(tool, []))
    return tool, as_json(compared), "" if readable == compared else as_json(readable)


def result_of(host: str, event: dict[str, Any]) -> str:
    result = event.get("tool_response", event.get("error"))
    if "tool_response" in event and str(event.get("tool_name")).startswith("mcp_"):
        result = _mcp_value(host, result)
    return result if isinstance(result, str) else as_json(result)


def _mcp_value(host: str, response: Any) -> object:
    """Each host wraps an MCP result in its own way. A `failsWhen` must not read the wrapper."""
    if isinstance(response, list):
        return tool_value({"content": response})
    if not isinstance(response, dict):  # Claude Code gives structured content as JSON text
        structured: Any = parsed(response) if host == CLAUDE_CODE else None
        return structured["result"] if may_be_wrapper(structured) else response
    if host == GEMINI_CLI:
        return value_at(response, "error.message") or response.get("returnDisplay")
    return tool_value(response) if "content" in response else response


def ended_tasks(host: str, prompt: str) -> Iterator[tuple[str, Ending, str | None]]:
    """Each task's id, ending and result. Claude Code tells the model of them in a prompt."""
    if not prompt.startswith("<task-notification>"):
        return
    from html import unescape

    for notice in prompt.split("<task-notification>")[1:]:
        fields = dict(re.findall(r"<([a-z-]+)>([^<]*)</\1>", notice))
        if "task-id" in fields and "status" in fields:
            result = unescape(fields["result"]).strip("\n") if "result" in fields else None
            yield fields["task-id"], ending_in(host, {"notification": fields}), result


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _without(arguments: object, names: list[str]) -> object:
    if not isinstance(arguments, dict):
        return arguments
    return {name: value for name, value in arguments.items() if name not in names}
