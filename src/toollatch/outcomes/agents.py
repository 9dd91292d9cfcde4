"""A coding agent's call as its tool gets it, and how it ended.

An `event` has the fields that the host gives a hook after a tool: `hook_event_name`, `tool_name`,
`tool_input`, and `tool_response` or `error`. Codex leaves out a command's `exit_code`, so whoever
reads its transcript adds that.
"""

from __future__ import annotations

import json
import re

from toollatch.outcomes.table import Ending, ending_in, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

CLAUDE_CODE, CODEX, GEMINI_CLI = HOSTS = "claude-code", "codex", "gemini-cli"


def arguments_of(host: str, tool: str, tool_input: object) -> object:
    """Without those that the host adds, which would make each repeat of a call a new one."""
    if not isinstance(tool_input, dict):
        return tool_input
    added = table(host)["addedArguments"]
    dropped = *added.get("*", ()), *added.get(tool, ())
    return {name: value for name, value in tool_input.items() if name not in dropped}


def result_of(event: dict[str, Any]) -> str:
    result = event.get("tool_response", event.get("error"))
    return result if isinstance(result, str) else as_json(result)


def ending_of(host: str, event: dict[str, Any]) -> Ending:
    """With a `task`, the call is still running, and `ended_tasks` may later say how it ended."""
    return ending_in(host, event)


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
