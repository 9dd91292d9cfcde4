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
# These take a turn's results in one message of the user's, under this key.
_GATHERED_IN = {"anthropic": "content", "bedrock": "content", "gemini": "parts"}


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
        if call.answer_form is None:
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
        key = _GATHERED_IN.get(call.answer_form or "")
        (gathered.setdefault(key, []) if key else messages).append(_answer(call, reply))
    return messages + [{"role": "user", key: parts} for key, parts in gathered.items()]


def _answer(call: ToolCall, reply: Reply) -> Message:
    id, name, text, failed = call.id, call.name, reply.text, reply.failed
    match call.answer_form:
        case "chat":
            return {"role": "tool", "tool_call_id": id, "content": text}
        case "anthropic":
            return {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": failed}
        case "bedrock":
            status = {"status": "error"} if failed else {}  # not every model takes a status
            return {"toolResult": {"toolUseId": id, "content": [{"text": text}], **status}}
        case "gemini":
            response = {"name": name, "response": {"error" if failed else "output": text}}
            return {"functionResponse": {"id": id, **response} if id else response}
        case "interactions":
            result = {"call_id": id, "name": name, "result": text, "is_error": failed}
            return {"type": "function_result", **result}
    return _responses_item(call, reply)


def _responses_item(call: ToolCall, reply: Reply) -> Message:
    kind = call.answer_form
    item: Message = {"type": f"{kind}_call_output", "call_id": call.id, "output": reply.text}
    if kind == "apply_patch":
        item["status"] = "failed" if reply.failed else "completed"
    elif kind == "local_shell":
        item["id"] = call.id
    elif kind == "shell":
        stdout, stderr = ("", reply.text) if reply.failed else (reply.text, "")
        outcome = {"type": "exit", "exit_code": int(reply.failed)}
        item["output"] = [{"stdout": stdout, "stderr": stderr, "outcome": outcome}]
    return item


def _fields(item: Any) -> object:
    if isinstance(item, Mapping):
        return dict(item)
    if hasattr(item, "model_dump"):
        return item.model_dump(exclude_none=True, warnings=False)
    return vars(item) if hasattr(item, "__dict__") else str(item)


def _as_data(value: Any) -> object:
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else str(value)
