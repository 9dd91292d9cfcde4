"""What Claude Code, Codex and Gemini CLI send to a hook, in one form."""

import json
import os

from toollatch.errors import InvalidArgument
from toollatch.outcomes.agents import CLAUDE_CODE, CODEX, GEMINI_CLI
from toollatch.outcomes.results import parsed

# The kinds of event, as Claude Code names them.
SESSION_START = "SessionStart"
BEFORE_TOOL = "PreToolUse"
AFTER_TOOL = "PostToolUse"
NEVER_RAN = "PermissionDenied"  # the host denied a call
PROMPT = "UserPromptSubmit"
STOP = "Stop"  # the agent means to
SUBAGENT_STOP = "SubagentStop"
SESSION_END = "SessionEnd"

_CODEX_KINDS = SESSION_START, BEFORE_TOOL, AFTER_TOOL, PROMPT, STOP, SUBAGENT_STOP, SESSION_END
_CODEX_EVENTS = {kind: kind for kind in _CODEX_KINDS}
EVENTS = {
    CLAUDE_CODE: {**_CODEX_EVENTS, "PostToolUseFailure": AFTER_TOOL, "PermissionDenied": NEVER_RAN},
    CODEX: _CODEX_EVENTS,
    GEMINI_CLI: {
        "SessionStart": SESSION_START,
        "BeforeTool": BEFORE_TOOL,
        "AfterTool": AFTER_TOOL,
        "BeforeAgent": PROMPT,
        "AfterAgent": STOP,
        "SessionEnd": SESSION_END,
    },
}
_KINDS = EVENTS[CLAUDE_CODE] | EVENTS[GEMINI_CLI]
_ABOUT_OTHER_TOOL_STAGES = ("PermissionRequest",)


class HookEvent:
    """`kind` is None for an event that is not one that the hook handles."""

    def __init__(self, data: bytes) -> None:
        if not isinstance(fields := parsed(data), dict):
            raise InvalidArgument("standard input is not a hook event: it is not a JSON object")
        self.fields: dict[str, object] = fields
        self.name = self.required("hook_event_name")
        self.kind = _KINDS.get(self.name)
        self.nonce = os.urandom(16).hex()  # makes the request ids, so that a retry adds nothing
        if not self.kind and "tool_name" in fields and self.name not in _ABOUT_OTHER_TOOL_STAGES:
            raise InvalidArgument(f"{self.name[:50]!r} is not an event that toollatch knows")

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        return value if isinstance(value, str) else ""

    def required(self, key: str) -> str:
        if not (value := self.text(key)):
            raise InvalidArgument(f"the hook event has no {key}")
        return value

    @property
    def host(self) -> str:
        if self.name not in EVENTS[CLAUDE_CODE]:
            return GEMINI_CLI
        return CODEX if "turn_id" in self.fields else CLAUDE_CODE

    @property
    def tool(self) -> str:
        return self.required("tool_name")

    @property
    def tool_input(self) -> object:
        if "tool_input" not in self.fields:
            raise InvalidArgument("the hook event has no tool_input")
        return self.fields["tool_input"]

    @property
    def call_key(self) -> str:
        """What a call's two events have in common. Gemini CLI sends no id."""
        id = self.text("tool_use_id")
        return json.dumps([self.tool, id or self.fields.get("tool_input")], sort_keys=True)

    def may_be_running(self, task: str) -> bool:
        """Only Claude Code lists the tasks in the background, and only when an agent stops."""
        listed = self.fields.get("background_tasks")
        return not isinstance(listed, list) or any(each.get("id") == task for each in listed)


def is_json_object(text: str) -> bool:
    return isinstance(parsed(text), dict)
