"""Codex's session logs. They hold the Responses API's items, and an event for each tool's end."""

import re
from collections.abc import Iterator

from toollatch.formats.agent_logs import AgentLog
from toollatch.formats.events import Entry, Event, Fork, Notice, ToolCall, ToolResult, id_text
from toollatch.formats.fields import Fields, first, inner, json_object, seconds, text_of, time_of
from toollatch.formats.messages import read_message
from toollatch.outcomes.agents import CODEX
from toollatch.outcomes.table import UNKNOWN, Ending, table

_REPORTS = ("compacted", "event_msg", "turn_context", "world_state")  # they repeat the items
_SHELLS = ("exec_command", "shell", "shell_command", "local_shell")
_NOT_FROM_THE_USER = re.compile(r"<[a-z_]+>|# AGENTS\.md")
_PATCH = re.compile(r"(?s)\*\*\* Begin Patch.*\*\*\* End Patch")
_EXIT_CODE = re.compile(r'(?m)(?:^Process exited with code|^Exit code:|"exit_code":) ?(\d{1,9})')


class CodexLog(AgentLog):
    host = CODEX

    def __init__(self) -> None:
        super().__init__()
        self._subagent = ""
        self._closed: set[str] = set()  # calls whose output has come, or is of no use
        self._scripts: dict[str, int] = {}  # by running script: how many of its calls are unseen

    def entries(self, record: Fields) -> list[Entry] | None:
        kind, payload, time = record.get("type"), inner(record, "payload"), time_of(record)
        if kind == "session_meta":
            self._prompts.typed_in(record)
            source = inner(inner(inner(payload, "source"), "subagent"), "thread_spawn")
            self._subagent = id_text(payload.get("id")) if source else ""
            session = payload.get("session_id") or source.get("parent_thread_id")
            parent = "" if source else id_text(payload.get("forked_from_id"))
            fork = Fork(parent, 0) if parent else None
            return [Entry([], id_text(session or payload.get("id")), timed=True, fork=fork)]
        if kind == "response_item" and payload:
            # A sub-agent may start with a copy of its parent's items.
            return [Entry(list(self._item(record, time)), id=id_text(payload.get("id")))]
        if kind == "event_msg" and payload.get("type") == "item_completed":
            return [Entry(list(self._completed(payload, time)))]
        if kind == "event_msg" and payload.get("type") == "task_complete" and self._subagent:
            said = {"tool_response": payload.get("last_agent_message")}
            result = self._ended(self._subagent, "", time, hook_event_name="SubagentStop", **said)
            return [Entry([result._replace(of_task=True)])]
        if kind is None and record.keys() >= {"id", "timestamp", "instructions"}:  # early releases
            return [Entry([], id_text(record["id"]))]
        return [] if kind in _REPORTS or record.get("record_type") == "state" else None

    def _item(self, record: Fields, time: float | None) -> Iterator[Event]:
        if (item := record["payload"]).get("role") == "user":
            prompt = text_of(item.get("content"))
            by_person = not (self._subagent or _NOT_FROM_THE_USER.match(prompt))
            yield from self._prompted(record, prompt, by_person)
        elif item.get("role") in (None, "assistant"):
            item = {key: value for key, value in item.items() if not key.startswith("internal_")}
            for event in read_message(item, time):
                if isinstance(event, ToolCall):
                    yield from self._call(event)
                elif not isinstance(event, ToolResult):
                    yield event
                elif self._scripts.pop(event.id, 0) > 0:
                    yield Notice("a script names more calls than Codex logged as having run")
                elif event.id not in self._closed:
                    yield self._output(event)

    def _call(self, call: ToolCall) -> Iterator[Event]:
        tool, given = call.name, json_object(call.arguments)
        self._closed.add(call.id)
        if tool == "exec" and call.free_text:  # a hook gets the script's calls, and not the script
            self._scripts[call.id] = len(re.findall(r"tools\.\w+\(", call.arguments))
            return
        if not table(CODEX)["unhookedTools"].get(tool, tool) or call.by_provider:
            yield Notice(f"Codex runs no hook for {tool!r}, so it was not judged")
            return
        self._closed.remove(call.id)
        if given and tool in (*_SHELLS, "apply_patch"):
            command = _command(first(given, ("cmd", "command", "input")))
            tool = "Bash" if tool in _SHELLS else tool
            given = None if command is None else {"command": command}
        elif (namespace := str(call.namespace)).startswith("mcp__"):
            tool = f"{namespace.removesuffix('__')}__{tool}"
        elif (namespace, tool) != ("multi_agent_v1", "spawn_agent"):
            tool = namespace + tool
        alone = tool != "Bash"
        yield self._called(call.id, tool, given, self._subagent, time=call.time, exclusive=alone)

    def _output(self, result: ToolResult) -> ToolResult:
        """For a call that has had no event of its end."""
        id, told, time = result.id, result.text or "", result.time
        tool, (head, _, output) = self._tool_of(id), told.partition("\nOutput:\n")
        code = int(found[1]) if (found := _EXIT_CODE.search(head)) else None
        if "\nProcess running with session ID" in head:
            self._closed.add(id)
            return result._replace(ending=Ending(UNKNOWN.outcome, task=id))
        if tool == "Bash" and code is not None:
            return self._ended(id, "", time, tool_response=output, exit_code=code)
        if tool == "Bash" or (tool == "apply_patch" and code != 0) or " blocked by " in head[:30]:
            return self._ended(id, told, time)
        return self._ended(id, told, time, tool_response=told)

    def _completed(self, event: Fields, time: float | None) -> Iterator[Event]:
        item = inner(event, "item")
        id, ok = id_text(item.get("id")), item.get("status") == "completed"
        given: object
        if item.get("type") == "CommandExecution":
            tool, given = "Bash", {"command": _command(item.get("command"))}
        elif item.get("type") == "McpToolCall":
            tool = re.sub(r"\W", "_", f"mcp__{item.get('server')}__{item.get('tool')}")
            given = item.get("arguments")
        elif item.get("type") == "FileChange" and self._tool_of(id) == "Bash":
            # Codex takes a patch out of a command, and the hook then gets it as a call of its own.
            patch = _PATCH.search(str(inner(self._calls[id], "tool_input").get("command")))
            tool, id, given = "apply_patch", f"{id} patch", patch and {"command": patch[0]}
        elif item.get("type") == "FileChange" and id not in self._calls:
            tool, given = "apply_patch", None
        else:
            return
        if id not in self._calls:  # a script made it
            self._scripts = {script: left - 1 for script, left in self._scripts.items()}
            start = seconds(event.get("started_at_ms")) or time
            yield self._called(id, tool, given, self._subagent, time=start)
        was_running = id in self._closed
        self._closed.add(id)
        if tool == "Bash":
            output, code = item.get("aggregated_output"), item.get("exit_code")
            result = self._ended(id, "", time, tool_response=output, exit_code=code)
            yield result._replace(of_task=was_running)
        elif ok:
            yield self._ended(id, "", time, tool_response=first(item, ("result", "stdout")))
        else:  # no hook is told of an error
            yield self._ended(id, text_of(inner(item, "result").get("content")), time)


def _command(command: object) -> object:
    match command:
        case [_, "-c" | "-lc" | "-Command", script]:
            return script
        case list(words):
            return " ".join(map(str, words))
    return command
