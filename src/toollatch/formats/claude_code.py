"""Claude Code's session logs, and what it prints with `--output-format stream-json`."""

import os
import re
from collections.abc import Iterator

from toollatch.formats.agent_logs import AgentLog
from toollatch.formats.events import Entry, Event, Fork, ToolCall, ToolResult, UserMessage, id_text
from toollatch.formats.fields import Fields, first, inner, json_object, text_of, time_of, word
from toollatch.formats.messages import read_message
from toollatch.outcomes.agents import CLAUDE_CODE
from toollatch.outcomes.table import SUCCEEDED

# Types of record that only repeat the calls in the messages.
_REPORTS = re.compile(
    r"api-request.*|attachment|call-started|(tool_)?progress|result|stream_event|system"
)
_SUBAGENT = ("agentId", "parent_tool_use_id")
_NOT_FROM_THE_USER = ("isMeta", "isCompactSummary", "isSidechain", *_SUBAGENT)
_RUN_TOGETHER = ("Agent", "Glob", "Grep", "Read", "Task", "WebFetch", "WebSearch")
_IN_BACKGROUND = re.compile(r"Command .{,80}background.{,10}\bID: (\w+)")


class ClaudeCodeLog(AgentLog):
    host = CLAUDE_CODE

    def entries(self, record: Fields) -> list[Entry] | None:
        session, kind = first(record, ("sessionId", "session_id")), word(record, "type")
        if kind == "progress" and (of_subagent := inner(inner(record, "data"), "message")):
            if "role" in of_subagent:
                of_subagent = {"type": of_subagent["role"], "message": of_subagent}
            return self.entries({**of_subagent, "sessionId": session, "isSidechain": True})
        if kind in ("user", "assistant") and (message := inner(record, "message")):
            events = self._events({"role": kind, **message}, record)
        elif session is not None and _REPORTS.fullmatch(kind):
            # A task that ends in the middle of a turn is told of in an attachment.
            prompt = text_of(inner(record, "attachment").get("prompt"))
            events = self._prompted(record, prompt, False)
        else:
            return None
        conversation = None if session is None else str(session)
        parent = id_text(record.get("requestSessionId"))  # only on a reply that was copied
        fork = Fork(parent, time_of(record) or 0) if parent not in ("", conversation) else None
        return [Entry(list(events), conversation, id_text(record.get("uuid")), True, fork)]

    def _events(self, message: Fields, record: Fields) -> Iterator[Event]:
        for event in read_message(message, time_of(record)):
            if isinstance(event, UserMessage):
                by_person = not any(map(record.get, _NOT_FROM_THE_USER))
                yield from self._prompted(record, text_of(event.content), by_person)
            elif isinstance(event, ToolCall):
                yield self._call(event, record)
            else:
                yield self._result(event, record) if isinstance(event, ToolResult) else event

    def _call(self, call: ToolCall, record: Fields) -> ToolCall:
        given = json_object(call.arguments)
        if given and call.name in ("Edit", "Read", "Write") and "file_path" in given:
            path = os.path.join(id_text(record.get("cwd")), str(given["file_path"]))  # noqa: PTH118
            given["file_path"] = os.path.normpath(path)
        agent = id_text(first(record, _SUBAGENT) or record.get("isSidechain") or None)
        exclusive = call.name not in _RUN_TOGETHER
        return self._called(call.id, call.name, given, agent, time=call.time, exclusive=exclusive)

    def _result(self, result: ToolResult, record: Fields) -> ToolResult:
        id, told, time = result.id, result.text or "", result.time
        response = first(record, ("toolUseResult", "tool_use_result"))
        if inner(record, "permissionDecision").get("decision") == "reject":
            return self._ended(id, told, time)
        if result.ending is not SUCCEEDED:
            error = response.removeprefix("Error: ") if isinstance(response, str) else told
            return self._ended(id, told, time, hook_event_name="PostToolUseFailure", error=error)
        if response is None and self._tool_of(id) in ("Bash", "PowerShell"):  # a sub-agent's
            response = {"stdout": told, "stderr": "", "interrupted": False}
            if task := _IN_BACKGROUND.match(told):
                response["backgroundTaskId"] = task[1]
        response = told if response is None else response
        return self._ended(id, "", time, tool_response=response)
