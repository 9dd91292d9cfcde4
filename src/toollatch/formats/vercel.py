"""The Vercel AI SDK's model messages and UI messages, from version 4 on."""

from typing import Any

from toollatch.formats.events import Events, Message, tool_call, tool_result
from toollatch.formats.fields import Fields, first, inner, word
from toollatch.outcomes.table import ERROR, FAILED, SUCCEEDED

_ENDINGS = {  # by the type of a result's output
    **dict.fromkeys(("text", "json", "content"), SUCCEEDED),
    **dict.fromkeys(("error-text", "error-json"), ERROR),
    "execution-denied": FAILED,
}
_OUTPUT_TYPES = {  # by the state of a UI message's part
    **dict.fromkeys(("output-available", "result"), "json"),
    "output-error": "error-text",
    "output-denied": "execution-denied",
}


def read_part(part: Fields, kind: str) -> Events:
    id, name = part.get("toolCallId"), part.get("toolName")
    if kind == "tool-call":
        call = tool_call(id, name, first(part, ("input", "args", "rawInput")))
        approved = inner(part, "approval").get("approved") is True
        return [call._replace(by_provider=bool(part.get("providerExecuted")), approved=approved)]
    if kind in ("tool-result", "tool-error"):
        content = first(part, ("output", "result", "error"))
        if ending := _ENDINGS.get(word(inner(part, "output"), "type")):
            return [tool_result(id, content.get("value"), ending, name)]
        return [tool_result(id, content, kind == "tool-result" and not part.get("isError"), name)]
    return () if kind in ("tool-approval-request", "tool-approval-response") else None


def unwrap(message: Fields) -> list[Any] | None:
    """Converts a UI message, whose calls hold their results, so that results follow each step."""
    given = message.get("parts") or message.get("toolInvocations")
    if not isinstance(given, list) or not any(map(_invocation, given)):
        return None
    parts: list[Any] = []
    results: list[Message] = []
    step = None
    for part in given:
        invocation = _invocation(part)
        if invocation.get("step", step) != step or part == {"type": "step-start"}:
            parts += results
            results, step = [], invocation.get("step")
        if not invocation:
            parts.append(part)
        elif invocation["state"] not in ("input-streaming", "partial-call"):
            name = invocation.get("toolName") or str(part.get("type", "")).removeprefix("tool-")
            call = {**invocation, "type": "tool-call", "toolName": name, "state": None}
            parts.append(call)
            if kind := _OUTPUT_TYPES.get(word(invocation, "state")):
                output = {"type": kind, "value": first(call, ("output", "result", "errorText"))}
                results.append({**call, "type": "tool-result", "output": output})
    return [
        {"role": "assistant", "createdAt": message.get("createdAt"), "content": parts + results}
    ]


def _invocation(part: object) -> Fields:
    if not isinstance(part, dict):
        return {}
    invocation = inner(part, "toolInvocation") or part
    named = "toolCallId" in invocation or "toolName" in invocation
    return invocation if named and invocation.get("state") else {}
