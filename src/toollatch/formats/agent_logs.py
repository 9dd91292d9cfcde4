"""What the coding agents' logs share: a call is read as `toollatch hook` would have got it."""

from collections.abc import Iterator
from typing import Any

from toollatch.formats.events import Event, ToolCall, ToolResult, UserMessage, id_text, tool_call
from toollatch.formats.fields import Fields, time_of
from toollatch.outcomes import agents
from toollatch.outcomes.prompts import Prompts
from toollatch.outcomes.table import FAILED, UNKNOWN, ending_in


class AgentLog:
    """Reads one file's records in turn, since a result does not say what its call was."""

    host: str

    def __init__(self) -> None:
        self._calls: dict[str, dict[str, Any]] = {}  # by id, as a hook's event has them
        self._prompts = Prompts(self.host)

    def _called(self, id: object, name: Any, given: object, agent: str, **more: Any) -> ToolCall:
        call = tool_call(id, name, given, agent=agent, **more)
        tool, arguments, validated = agents.call_of(self.host, call.name, given or {})
        self._calls[call.id] = {"tool_name": tool, "tool_input": given}
        return call._replace(name=tool, arguments=arguments, validated=validated)

    def _tool_of(self, id: object) -> Any:
        return self._calls.get(id_text(id), {}).get("tool_name")

    def _ended(self, id: object, told: str, time: float | None, **event: Any) -> ToolResult:
        """`told` is what the model was told. `event` is what a hook got after the tool, if any.

        That is a `PostToolUse`, unless it has another `hook_event_name`.
        """
        id = id_text(id)
        if ending_in("recordings", {"host": self.host, "text": told}) is FAILED:
            return ToolResult(id, told, None, time=time)
        if not event:
            return ToolResult(id, told, UNKNOWN, time=time)
        event = {"hook_event_name": "PostToolUse"} | event | self._calls.get(id, {})
        result = agents.result_of(self.host, event)
        return ToolResult(id, result, ending_in(self.host, event), time=time)

    def _prompted(self, record: Fields, prompt: str, by_person: bool) -> Iterator[Event]:
        """`by_person` is whether it seems to be the person's. Its words may still be in doubt."""
        words, time = self._prompts.typed_in(record), time_of(record)
        for task, ending, result in agents.ended_tasks(self.host, prompt):
            by_person = False
            yield ToolResult(task, result, ending, time=time, of_task=True)
        if by_person or words:
            yield UserMessage(prompt, words, time)
