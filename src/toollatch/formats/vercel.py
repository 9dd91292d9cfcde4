"""The Vercel AI SDK's model messages and UI messages, from version 4 on."""

from typing import Any

from toollatch.formats.events import Events, Message, tool_call, tool_result
from toollatch.formats.fields import Fields, first, inner, word

_FAILURES = ("error-text", "error-json", "execution-denied")
_OUTPUT_TYPES = ("text", "json", "content", *_FAILURES)


def read_part(part: Fields, kind: str) -> Events:
    id, name = part.get("toolCallId"), part.get("toolName")
    if kind == "tool-call":
        call = tool_call(id, name, first(part, ("input", "args")))
        approved = inner(part, "approval").get("approved") is True
        return [call._replace(by_provider=bool(part.get("providerExecuted")), approved=approved)]
    if kind in ("tool-result", "tool-error"):
        content, failed = first(part, ("output", "result")), kind == "tool-error"
        if (boxed := word(inner(part, "output"), "type")) in _OUTPUT_TYPES:
            content, failed = content.get("value"), boxed in _FAILURES
        return [tool_result(id, content, not (failed or part.get("isError")), name)]
    return () if kind in ("tool-approval-request", "tool-approval-response") else None


def unwrap(message: Fields) -> list[Any] | None:
    """A UI message as a model message. There a call holds its result; here a step's come last."""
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
            if invocation["state"] in ("output-available", "result"):
                output = {"type": "json", "value": first(call, ("output", "result"))}
                results.append({**call, "type": "tool-result", "output": output})
            elif invocation["state"] in ("output-error", "output-denied"):
                results.append({**call, "type": "tool-error"})
    return [
        {"role": "assistant", "createdAt": message.get("createdAt"), "content": parts + results}
    ]


def _invocation(part: object) -> Fields:
    if not isinstance(part, dict):
        return {}
    invocation = inner(part, "toolInvocation") or part
    named = "toolCallId" in invocation or "toolName" in invocation
    return invocation if named and invocation.get("state") else {}
