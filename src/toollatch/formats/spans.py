"""What a span says, in the attributes of the GenAI conventions, OpenInference, any-agent or ADK."""

import re
from typing import Any

from toollatch.formats import gemini
from toollatch.formats.events import Event, ToolCall, ToolResult, id_text, tool_call, tool_result
from toollatch.formats.fields import Fields, first, json_object, messages_in, word
from toollatch.formats.messages import read_message
from toollatch.formats.span_exports import ExportedSpan, exported_spans
from toollatch.formats.unread import sign_of_call, unknown_form
from toollatch.outcomes.table import ERROR

_INPUTS = ("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt")
_OUTPUTS = ("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion")
_CONVERSATIONS = ("gen_ai.conversation.id", "session.id", "gcp.vertex.agent.session_id")
_NAMES = ("gen_ai.tool.name", "tool.name", "tool_name")
_CALL_IDS = ("gen_ai.tool.call.id", "tool.id", "tool_call.id")
_KIND = re.compile(r"(operation.name|span.?kind|span.?type|observation.type)$", re.IGNORECASE)
_ADK_ARGUMENTS, _ADK_RESULT = "gcp.vertex.agent.tool_call_args", "gcp.vertex.agent.tool_response"
_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.args", "tool_arguments"),
    *("input.value", _ADK_ARGUMENTS),
)
_RESULTS = (
    "gen_ai.tool.call.result",
    "gen_ai.output",
    "tool_response",
    "output.value",
    _ADK_RESULT,
)
_ADK_SUMMARY = "(merged tools)"  # each of those calls has a span of its own too
_ROLES = ("user", "assistant", "model", "tool")
_NUMBERED = re.compile(
    r"(\d{1,9})\.(?:message\.)?(?:(tool_calls|contents)\.(\d+)\.)?(?:\w+\.)*(\w+)"
)
_CALL_ATTRIBUTE = re.compile(r"(?<!parallel_)tool_?call", re.IGNORECASE)  # in other conventions


class Span:
    def __init__(self, span: ExportedSpan) -> None:
        attributes, name = span.attributes, _tool_name(span)
        self.trace, self.id, self.parent = span.trace, span.id, span.parent
        self.end = span.end or 0
        self.conversation = id_text(first(attributes, _CONVERSATIONS))
        # What a model was given is mostly the conversation so far.
        self.inputs = [] if name else _events(attributes, _INPUTS, span.start)
        self.outputs = [] if name else _events(attributes, _OUTPUTS, span.end)
        if not (name or self.inputs or self.outputs):
            for key in filter(_CALL_ATTRIBUTE.search, attributes):
                raise unknown_form(f"a span has {key[:60]!r}")
        self.execution = _execution(span, name) if name and name != _ADK_SUMMARY else None
        # A call's id, if this is a child of the call's span and had an error.
        self.failed_call = id_text(first(attributes, _CALL_IDS)) if span.failed and not name else ""
        # A sign of a call in a log's body, which other spans may or may not hold too.
        self.unread = sign_of_call(span.body, by_shape=False)
        # One that tells of no call and no message may still join others, or name a conversation.
        self.is_empty = not (self.inputs or self.outputs or self.execution or self.unread)


def read_spans(record: Fields) -> list[Span]:
    if _INPUTS[0] in record or _OUTPUTS[0] in record:
        record = {"attributes": record}
    return sorted(map(Span, exported_spans(record)), key=lambda span: span.is_empty)


def _tool_name(span: ExportedSpan) -> object:
    named = first(span.attributes, _NAMES)
    kinds = {word(span.attributes, key).strip('"') for key in filter(_KIND.search, span.attributes)}
    if kinds & {"tool", "execute_tool"}:
        return named or span.name.removeprefix("execute_tool ").removesuffix(".tool") or "?"
    return None if kinds & {"llm", "chat"} else named


def _execution(span: ExportedSpan, name: object) -> tuple[ToolCall, ToolResult]:
    attributes = span.attributes
    # Told to record no content, ADK writes "{}" for both.
    if attributes.get(_ADK_ARGUMENTS) == attributes.get(_ADK_RESULT) == "{}":
        attributes = attributes | dict.fromkeys((_ADK_ARGUMENTS, _ADK_RESULT))
    # The tool ran, so arguments that are no JSON object were hidden or cut short.
    arguments = json_object(first(attributes, _ARGUMENTS))
    if arguments and arguments.keys() - {"sanitize_inputs_outputs"} == {"args", "kwargs"}:
        arguments = None if arguments["args"] else arguments["kwargs"]  # of a Python function
    id, content = first(attributes, _CALL_IDS), first(attributes, _RESULTS)
    result = tool_result(id, content, True)
    match json_object(content):  # some record the framework's own message
        case {"type": "tool", "data": {"tool_call_id": id, "content": content} as message}:
            result = tool_result(id, content, message.get("status") != "error")
        case {"id": id, "name": _, "response": dict(response)}:
            result = gemini.function_result({"id": id, "response": response})
        case dict(response) if "gcp.vertex.agent.event_id" in attributes:
            result = gemini.function_result({"id": id, "response": response})
    result = result._replace(ending=ERROR if span.failed else result.ending, time=span.end)
    return tool_call(result.id, name, arguments, time=span.start), result


def _events(attributes: Fields, keys: tuple[str, ...], time: float | None) -> list[Event]:
    messages = messages_in(attributes.get(keys[0]) or [], repr(keys[0]))
    for prefix in keys[1:]:
        messages = messages or _numbered(attributes, prefix)
    return [e for message in messages for e in read_message(message, time)]


def _numbered(attributes: Fields, prefix: str) -> list[Any]:
    """Messages with an attribute for each field, such as `PREFIX.2.tool_calls.0.name`."""
    messages: dict[int, dict[str, Any]] = {}
    items: dict[tuple[int, str], dict[str, Any]] = {}
    for key, value in attributes.items():
        if key.startswith(prefix) and (found := _NUMBERED.fullmatch(key, len(prefix) + 1)):
            number, listed, index, field = found.groups()
            fields = messages.setdefault(int(number), {})
            if listed:
                fields = items.setdefault((int(number), listed), {}).setdefault(index, {})
            if not isinstance(value, dict | list) or field == "arguments":
                fields[field] = value
    for (number, listed), found_items in items.items():
        ordered = [found_items[index] for index in sorted(found_items, key=int)]
        messages[number]["content" if listed == "contents" else listed] = ordered
    return [
        {**message, "role": role if (role := message.get("role")) in _ROLES else "system"}
        for _, message in sorted(messages.items())
    ]
