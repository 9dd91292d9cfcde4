"""The calls in a model's output that the host must run, and the messages that answer them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from toollatch.errors import InvalidArgument
from toollatch.formats.events import Event, Message, Reply, ToolCall, ToolResult
from toollatch.formats.messages import read_part
from toollatch.text import quoted

_EXPECTED = (
    "give message.tool_calls (Chat Completions), response.output (Responses), message.content "
    "(Anthropic, Bedrock) or content.parts (Gemini)"
)


def calls_to_run(output: Iterable[Any] | None) -> list[ToolCall]:
    """The items are dicts or a provider library's objects. Raises for a call that has no answer."""
    if output is None or isinstance(output, str):
        return []
    events: list[Event] = []
    for item in output:
        fields = item if type(item) is dict else as_fields(item)
        if not isinstance(fields, dict):
            raise InvalidArgument(f"an item of the model's output is no object: {_EXPECTED}")
        try:
            events += read_part(fields)
        except InvalidArgument as error:
            raise InvalidArgument(f"an item of the model's output: {error}; {_EXPECTED}") from None
    answered = {event.id for event in events if isinstance(event, ToolResult) and event.id}
    made = (event for event in events if isinstance(event, ToolCall))
    calls = [call for call in made if not call.by_provider and call.id not in answered]
    for call in calls:
        if call.answering is None:
            raise InvalidArgument(
                f"Toolbox cannot answer a call of {quoted(call.name)}: take it out of the output, "
                "and run it inside the conversation's call()"
            )
    return calls


def as_fields(item: object) -> Any:
    """Plain data, from a provider library's objects at any depth."""
    return msgspec.to_builtins(item, enc_hook=_fields)


def reply_of(result: object) -> Reply:
    if isinstance(result, str):
        return Reply(result)
    return Reply(msgspec.json.encode(result, enc_hook=_as_data).decode())


def answers(replies: Sequence[tuple[ToolCall, Reply]]) -> list[Message]:
    """The messages that go after the model's own."""
    messages: list[Message] = []
    gathered: dict[str, list[Message]] = {}
    for call, reply in replies:
        assert call.answering
        write, key = call.answering
        (gathered.setdefault(key, []) if key else messages).append(write(call, reply))
    return messages + [{"role": "user", key: parts} for key, parts in gathered.items()]


def _fields(item: Any) -> object:
    if isinstance(item, Mapping):
        return dict(item)
    if hasattr(item, "model_dump"):
        return item.model_dump(exclude_none=True, warnings=False)
    return vars(item) if hasattr(item, "__dict__") else str(item)


def _as_data(value: Any) -> object:
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else str(value)
