"""LangChain's messages, as `model_dump`, `messages_to_dict` or `dumpd` writes them."""

from typing import Any

from toollatch.formats.events import Events, tool_call, tool_result
from toollatch.formats.fields import Fields, first, inner, word

ROLES = {
    spelling: role
    for kind, role in (
        ("ai", "assistant"),
        ("human", "user"),
        ("system", "system"),
        ("tool", "tool"),
        ("function", "function"),
    )
    for spelling in (kind, f"{kind}message", f"{kind}messagechunk")
}


def unwrap(stored: Fields) -> list[Any] | None:
    if "kwargs" in stored and isinstance(path := stored.get("id"), list) and path:
        return [{**inner(stored, "kwargs"), "type": path[-1]}]
    kind = word(stored, "type")
    if (kind in ROLES or kind == "chat") and (data := inner(stored, "data")):
        return [{**data, "type": kind}]
    return None


def read_part(block: Fields, kind: str) -> Events:
    """The standard content blocks, and OpenTelemetry's GenAI parts, whose calls are the same."""
    id, name = block.get("id"), block.get("name")
    if kind in ("tool_call", "server_tool_call"):
        arguments = first(block, ("arguments", "args", "server_tool_call"))
        by_provider = kind != "tool_call" or bool(block.get("builtin"))
        return [tool_call(id, name, arguments, by_provider=by_provider)]
    if kind in ("tool_call_response", "server_tool_call_response"):
        content = first(block, ("response", "result", "server_tool_call_response"))
        return [tool_result(id, content, not block.get("error"), name)]
    if kind == "server_tool_result":
        id = first(block, ("tool_call_id", "id"))
        return [tool_result(id, block.get("output"), word(block, "status") != "error")]
    return () if kind == "invalid_tool_call" else None  # it never reached a tool
