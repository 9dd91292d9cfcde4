"""Reads and makes the parts of MCP messages that the proxy has to do with."""

import json
from typing import Any, TypeAlias

from mcp.types import (
    PROTOCOL_VERSION_META_KEY,
    ErrorData,
    JSONRPCError,
    JSONRPCRequest,
    JSONRPCResponse,
    RequestId,
)

Json: TypeAlias = dict[str, Any]
Reply: TypeAlias = JSONRPCResponse | JSONRPCError


class Undelivered(JSONRPCError):
    """The error for a request that certainly did not reach its peer."""


def object_at(parent: Json | None, key: str) -> Json:
    value = parent.get(key) if parent else None
    return value if isinstance(value, dict) else {}


def is_stateless(request: JSONRPCRequest) -> bool:
    """From version 2026-07-28 on, each request names its version, and there is no session."""
    meta = object_at(request.params, "_meta")
    return PROTOCOL_VERSION_META_KEY in meta and request.method != "initialize"


def response(id: RequestId, result: Json) -> JSONRPCResponse:
    return JSONRPCResponse(jsonrpc="2.0", id=id, result=result)


def error(id: RequestId | None, code: int, message: str) -> JSONRPCError:
    return JSONRPCError(jsonrpc="2.0", id=id, error=ErrorData(code=code, message=message))


def refusal(request: JSONRPCRequest, text: str) -> JSONRPCResponse:
    result: Json = {"content": [{"type": "text", "text": text}], "isError": True}
    if is_stateless(request):
        result["resultType"] = "complete"
    return response(request.id, result)


def tool_value(result: Json) -> object:
    """What the rules read as `result`: the structured content, or else the text."""
    blocks = result.get("content")
    try:
        value: object = "\n".join(block["text"] for block in blocks)  # type: ignore[union-attr]
    except (KeyError, TypeError):
        value = blocks
    if (structured := result.get("structuredContent")) is None:
        return value
    # The Python SDK puts what is not an object into one, but not in the text.
    wrapped = isinstance(structured, dict) and structured.keys() == {"result"}
    return structured["result"] if wrapped and not _spells(value, structured) else structured


def _spells(text: Any, value: object) -> bool:
    try:
        return bool(json.loads(text) == value)
    except (TypeError, ValueError):
        return False
