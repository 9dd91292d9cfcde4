"""Tool calls and their results, as OpenAI's two APIs and Anthropic's write them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import msgspec

from toollatch.core.call import Call
from toollatch.errors import InvalidArgument

Message: TypeAlias = dict[str, Any]


class ToolUse(NamedTuple):
    kind: str  # its `type`, which tells the three formats apart
    id: str
    call: Call


class Reply(NamedTuple):
    text: str
    failed: bool = False

    @classmethod
    def of(cls, result: object) -> Self:
        if isinstance(result, str):
            return cls(result)
        return cls(msgspec.json.encode(result, enc_hook=str).decode())


def tool_uses(output: Iterable[Any] | None) -> list[ToolUse]:
    """The calls among a model's output items, which are dicts or a provider library's objects."""
    return [] if output is None or isinstance(output, str) else list(_read(output))


def _read(output: Iterable[Any]) -> Iterator[ToolUse]:
    for item in output:
        match kind := _field(item, "type"):
            case "function":
                function = _field(item, "function")
                call = Call(_field(function, "name"), _field(function, "arguments"))
                yield ToolUse(kind, _field(item, "id"), call)
            case "function_call":
                call = Call(_field(item, "name"), _field(item, "arguments"))
                yield ToolUse(kind, _field(item, "call_id"), call)
            case "tool_use":
                call = Call(_field(item, "name"), _field(item, "input"))
                yield ToolUse(kind, _field(item, "id"), call)


def _field(item: Any, name: str) -> Any:
    try:
        return item[name] if isinstance(item, Mapping) else getattr(item, name)
    except (KeyError, AttributeError):
        raise InvalidArgument(
            f"an item of the model's output has no {name!r}: give message.tool_calls (Chat "
            "Completions), response.output (Responses) or message.content (Anthropic)"
        ) from None


def answers(replies: Sequence[tuple[ToolUse, Reply]]) -> list[Message]:
    """The messages that go after the model's own."""
    messages: list[Message] = []
    blocks: list[Message] = []  # Anthropic wants a turn's results in one message
    for (kind, id, _), (text, failed) in replies:
        if kind == "function":
            messages.append({"role": "tool", "tool_call_id": id, "content": text})
        elif kind == "function_call":
            messages.append({"type": "function_call_output", "call_id": id, "output": text})
        else:
            blocks.append(
                {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": failed}
            )
    return [{"role": "user", "content": blocks}] if blocks else messages
