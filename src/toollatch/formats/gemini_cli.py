"""Gemini CLI's session logs. A message is written again each time that one of its calls changes."""

from collections.abc import Iterator

from toollatch.formats.agent_logs import AgentLog
from toollatch.formats.events import Entry, Event, id_text
from toollatch.formats.fields import Fields, inner, objects, text_of, time_of
from toollatch.formats.messages import read_message
from toollatch.outcomes.agents import GEMINI_CLI

_EDITS = ("replace", "write_file")


class GeminiCliLog(AgentLog):
    host = GEMINI_CLI

    def __init__(self, folder: str) -> None:
        """Only the name of its folder tells which session a sub-agent's log belongs to."""
        super().__init__()
        self._folder = folder
        self._session: str | None = None
        self._subagent = ""
        self._has_begun = False
        self._ended_calls: set[str] = set()

    def entries(self, record: Fields) -> list[Entry] | None:
        if "projectHash" in record and "sessionId" in record:
            self._session = id_text(record["sessionId"])
            self._subagent = self._session if record.get("kind") == "subagent" else ""
            self._session = (self._subagent and self._folder) or self._session
            messages = record.get("messages", [])
        elif self._session is None:
            return None
        elif record.keys() & {"$set", "$patch", "$rewindTo"}:  # what is rewound has still happened
            messages = inner(record, "$set").get("messages", [])
        elif "id" in record and record.get("type") in ("user", "gemini", "info"):
            messages = [record]
        else:
            return None
        entries = [Entry([], self._session, timed=True)]
        for message in objects(messages, "'messages'"):
            entries.append(Entry(list(self._said(message)), id=id_text(message.get("id"))))
            entries.append(Entry(list(self._tool_calls(message))))
        return entries

    def _said(self, message: Fields) -> Iterator[Event]:
        text, time = text_of(message.get("content")), time_of(message)
        if message.get("type") == "gemini":
            yield from read_message({"role": "assistant", "content": text}, time)
        elif text and not self._subagent:
            by_person = message.get("type") == "user" and not text.startswith("<session_context>")
            if by_person and not self._has_begun:  # the host adds no prompt before the first
                message = {"displayContent": [{"text": text}], **message}
                self._has_begun = True
            yield from self._prompted(message, text, by_person)

    def _tool_calls(self, message: Fields) -> Iterator[Event]:
        calls = objects(message.get("toolCalls", []), "'toolCalls'")
        for call in calls:
            if (id := id_text(call.get("id"))) not in self._calls:
                tool, given = call.get("name"), call.get("args")
                waits = tool in _EDITS or bool(inner(call, "args").get("wait_for_previous"))
                time = time_of(message)
                yield self._called(id, tool, given, self._subagent, time=time, exclusive=waits)
        for call in calls:
            if call.get("result") and (id := id_text(call.get("id"))) not in self._ended_calls:
                self._ended_calls.add(id)
                yield self._result(id, call)

    def _result(self, id: str, call: Fields) -> Event:
        [part, *_] = objects(call["result"], "a call's 'result'")
        told, time = inner(inner(part, "functionResponse"), "response"), time_of(call)
        error = text_of(told.get("error"))
        if call.get("status") == "cancelled" or error.startswith("Tool execution blocked"):
            return self._ended(id, error, time)
        content = error or told.get("output")
        if not error and self._tool_of(id).startswith("mcp_"):
            content = [{"text": content}]
        response = {"llmContent": content, "returnDisplay": call.get("resultDisplay")}
        response |= {"error": {"message": error}} if error else {}
        return self._ended(id, error, time, hook_event_name="AfterTool", tool_response=response)
