"""What every format is read into. No error here quotes a record: it holds arguments."""

import json
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from toollatch.errors import InvalidArgument
from toollatch.outcomes.table import ERROR, SUCCEEDED, Ending

Message: TypeAlias = dict[str, Any]
# How a provider takes a call's result: by its API, or in Responses by the kind of call.
AnswerForm: TypeAlias = (
    Literal["anthropic", "bedrock", "chat", "gemini", "interactions"]
    | Literal["apply_patch", "custom_tool", "function", "local_shell", "shell"]
)


class Reply(NamedTuple):
    """What the model is told of a call."""

    text: str
    failed: bool = False


class ToolCall(NamedTuple):
    id: str  # empty if it has none
    name: str
    arguments: str  # as JSON, unless the model wrote something else
    answer_form: AnswerForm | None = None  # None if `Toolbox` cannot answer it
    by_provider: bool = False  # the provider runs it
    built_in: bool = False  # `name` is a kind of tool, to which a tool list may add a version
    free_text: bool = False  # the model wrote plain text, which became the argument `input`
    namespace: str = ""
    approved: bool = False
    time: float | None = None
    lacks_arguments: bool = False  # they were not recorded, which is not the same as {}
    validated: str = ""  # as a `Call` has it
    agent: str | None = None  # in a coding agent's log: the sub-agent that made it, or empty
    exclusive: bool = False  # the host runs no other call of that agent beside it


class ToolResult(NamedTuple):
    id: str
    text: str | None
    ending: Ending | None  # None if a host turned the call down before its hook
    name: str = ""
    time: float | None = None
    of_task: bool = False  # it ends a background task, and `id` is an earlier ending's `task`


class UserMessage(NamedTuple):
    content: object  # only to tell it from another
    words: str | None  # the person's own; None if a program may have written it
    time: float | None = None


class Notice(NamedTuple):
    """Tells whoever replays the recording of a call that cannot be judged."""

    text: str
    time: float | None = None


Event: TypeAlias = ToolCall | ToolResult | UserMessage | Notice
Events: TypeAlias = Sequence[Event] | None  # None from a reader whose format it is not


class Fork(NamedTuple):
    parent: str  # the session that this one was made from
    copied_until: float  # the time of the last entry that came with it; 0 if none did


class Entry(NamedTuple):
    """A piece of a log, in which a conversation is spread over many records."""

    events: Sequence[Event]
    conversation: str | None = None  # None for that of the entry before
    id: str = ""  # the same for a copy of the entry
    timed: bool = False  # its times tell what ran when, whatever the order of the entries
    fork: Fork | None = None


def tool_call(id: object, name: object, arguments: object, *more: Any, **others: Any) -> ToolCall:
    if not isinstance(name, str) or not name:
        raise InvalidArgument("a call has no 'name'")
    text = json_text(arguments)
    others["lacks_arguments"] = text is None
    return ToolCall(id_text(id), name, text or "", *more, **others)


def tool_result(id: object, content: object, ok: bool | Ending, name: object = "") -> ToolResult:
    """An error does not prove that the call had no effect, so its outcome is unknown."""
    ending = ok if isinstance(ok, Ending) else SUCCEEDED if ok else ERROR
    name = name if isinstance(name, str) else ""
    return ToolResult(id_text(id), _result_text(content), ending, name)


def not_by_person(event: Event) -> Event:
    return event._replace(words=None) if isinstance(event, UserMessage) else event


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
