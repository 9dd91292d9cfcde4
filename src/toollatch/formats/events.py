"""What every format is read into. No error here quotes a record: it holds arguments."""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from toollatch.errors import InvalidArgument

Message: TypeAlias = dict[str, Any]


class Reply(NamedTuple):
    """What the model is told of a call."""

    text: str
    failed: bool = False


class Answering(NamedTuple):
    """How a provider takes the results of its model's calls."""

    write: Callable[["ToolCall", Reply], Message]
    gather_in: str = ""  # if a turn's results go in one message of the user's, under this key


class ToolCall(NamedTuple):
    id: str  # empty if it has none
    name: str
    arguments: str  # as JSON, unless the model wrote something else
    answering: Answering | None = None  # None if `Toolbox` cannot answer it
    by_provider: bool = False  # the provider runs it
    built_in: bool = False  # then `name` is a kind of tool, which lists may give with a version
    free_text: bool = False  # then the text is the argument `input`
    namespace: str = ""
    approved: bool = False
    time: float | None = None


class ToolResult(NamedTuple):
    id: str
    text: str | None
    ok: bool | None = True  # None if it may or may not have had its effect
    name: str = ""
    time: float | None = None


class UserMessage(NamedTuple):
    content: object = None  # only to tell it from another
    time: float | None = None


Event: TypeAlias = ToolCall | ToolResult | UserMessage
Events: TypeAlias = Sequence[Event] | None  # None from a reader whose format it is not


class Entry(NamedTuple):
    """A piece of a log, in which a conversation is spread over many records."""

    messages: Sequence[Message]
    conversation: str | None = None  # None for that of the entry before
    time: float | None = None
    id: str = ""  # the same for a copy of the entry
    overlaps: bool = False  # it may repeat what earlier entries held


def tool_call(id: object, name: object, arguments: object, *more: Any, **others: Any) -> ToolCall:
    if not isinstance(name, str) or not name:
        raise InvalidArgument("a call has no 'name'")
    return ToolCall(id_text(id), name, json_text(arguments) or "", *more, **others)


def tool_result(id: object, content: object, ok: bool | None, name: object = "") -> ToolResult:
    return ToolResult(id_text(id), _result_text(content), ok, name if isinstance(name, str) else "")


def id_text(id: object) -> str:
    return "" if id is None else str(id)


def json_text(value: object) -> str | None:
    """Text stays as it is."""
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)


def _result_text(content: object) -> str | None:
    """What the tool gave, without the blocks that carried it to the model."""
    if isinstance(content, list) and content and all(map(_is_block, content)):
        return "\n".join(block["text"] for block in content if "text" in block)
    return json_text(content)


def _is_block(block: object) -> bool:
    if not isinstance(block, dict):
        return False
    if "text" not in block:
        return block.get("type") in ("image", "input_image", "image_url")
    typed = block.get("type") in ("text", "input_text", "output_text")
    return isinstance(block["text"], str) and (typed or len(block) == 1)
