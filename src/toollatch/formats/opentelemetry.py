"""OpenTelemetry's GenAI messages, alone or in spans: OTLP's JSON, or the SDK's console form."""

import json
import re
from collections.abc import Iterator
from typing import Any

from toollatch.errors import InvalidArgument
from toollatch.formats.events import Entry, Events, Message, id_text, tool_call, tool_result
from toollatch.formats.fields import Fields, first, inner, objects, seconds, word

_MESSAGES = ("gen_ai.input.messages", "gen_ai.output.messages")
_CALL_ATTRIBUTE = re.compile(r"tool_?call|^tool\.name$", re.IGNORECASE)  # in other conventions


def read_part(part: Fields, kind: str) -> Events:
    id, name = part.get("id"), part.get("name")
    if kind in ("tool_call", "server_tool_call"):
        arguments = first(part, ("arguments", "args", "server_tool_call"))
        by_provider = kind != "tool_call" or bool(part.get("builtin"))
        return [tool_call(id, name, arguments, by_provider=by_provider)]
    if kind in ("tool_call_response", "server_tool_call_response"):
        content = first(part, ("response", "result", "server_tool_call_response"))
        return [tool_result(id, content, not part.get("error"), name)]
    return None


def entries(record: Fields) -> list[Entry] | None:
    if "resourceSpans" in record:
        spans = sorted(_spans(record), key=lambda span: seconds(span.get("endTimeUnixNano")) or 0)
    elif "attributes" in record and first(record, ("traceId", "trace_id", "context")):
        spans = [record]
    elif any(key in record for key in _MESSAGES):
        spans = [{"attributes": record}]
    elif any(key in inner(record, "attributes") for key in _MESSAGES):
        spans = [record]
    else:
        return None
    return [entry for span in spans if (entry := _entry(span))]


def _spans(export: Fields) -> Iterator[Fields]:
    for resource in objects(export["resourceSpans"], "'resourceSpans'"):
        for scope in objects(resource.get("scopeSpans", []), "'scopeSpans'"):
            yield from objects(scope.get("spans", []), "'spans'")


def _entry(span: Fields) -> Entry | None:
    attributes = _attributes(span.get("attributes"))
    for event in objects(span.get("events") or [], "a span's 'events'"):
        attributes = _attributes(event.get("attributes")) | attributes
    ids = inner(span, "context") or span
    start = first(span, ("startTimeUnixNano", "start_time"))
    end = first(span, ("endTimeUnixNano", "end_time"))
    messages = [
        {"timestamp": time, **message}
        for key, time in zip(_MESSAGES, (start, end), strict=True)
        for message in _messages(attributes.get(key), key)
    ]
    if "gen_ai.tool.name" in attributes:
        call, result = _execution(attributes, span, first(ids, ("spanId", "span_id")))
        messages += [{"timestamp": start, **call}, {"timestamp": end, **result}]
    if not messages:
        if any(_CALL_ATTRIBUTE.search(key) for key in attributes):
            raise InvalidArgument("a span has a tool call, but not in the GenAI conventions")
        return None
    conversation = attributes.get("gen_ai.conversation.id") or first(ids, ("traceId", "trace_id"))
    # With no id, nothing ties it to other spans.
    return Entry(messages, id_text(conversation), overlaps=bool(conversation))


def _execution(attributes: Fields, span: Fields, span_id: object) -> tuple[Message, Message]:
    named = {
        "id": attributes.get("gen_ai.tool.call.id") or span_id,
        "name": attributes["gen_ai.tool.name"],
    }
    status = inner(span, "status")
    failed = (
        status.get("code") in (2, "STATUS_CODE_ERROR") or word(status, "status_code") == "error"
    )
    arguments = first(attributes, ("gen_ai.tool.call.arguments", "tool_arguments"))
    response = first(attributes, ("gen_ai.tool.call.result", "tool_response"))
    error = failed or "error.type" in attributes
    return (
        {"type": "tool_call", **named, "arguments": arguments},
        {"type": "tool_call_response", **named, "response": response, "error": error},
    )


def _messages(value: object, key: str) -> list[Message]:
    try:
        return objects(json.loads(value) if isinstance(value, str) else value or [], repr(key))
    except json.JSONDecodeError:
        raise InvalidArgument(f"{key!r} is not valid JSON; did an exporter cut it short?") from None


def _attributes(attributes: object) -> dict[str, Any]:
    if isinstance(attributes, dict):
        return attributes
    pairs = objects(attributes or [], "'attributes'")
    return {str(pair.get("key")): _value(inner(pair, "value")) for pair in pairs}


def _value(boxed: Fields) -> object:
    match boxed:
        case {"arrayValue": dict(array)}:
            return [_value(item) for item in objects(array.get("values", []), "'values'")]
        case {"kvlistValue": dict(pairs)}:
            return _attributes(pairs.get("values"))
        case {"intValue": str(digits)} if re.fullmatch(r"-?[0-9]{1,19}", digits):
            return int(digits)
    return next(iter(boxed.values()), None)
