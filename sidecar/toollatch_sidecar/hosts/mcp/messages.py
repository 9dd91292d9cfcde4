"""Reads and makes the parts of MCP messages that the proxy has to do with."""

import json
from typing import Any, TypeAlias

from mcp import types
from mcp.types import JSONRPCError, JSONRPCRequest, JSONRPCResponse, RequestId

from toollatch.text import printable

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
    return types.PROTOCOL_VERSION_META_KEY in meta and request.method != "initialize"


def response(id: RequestId, result: Json) -> JSONRPCResponse:
    return JSONRPCResponse(jsonrpc="2.0", id=id, result=result)


def error(id: RequestId | None, code: int, message: str, **more: Any) -> JSONRPCError:
    data = types.ErrorData(code=code, message=message, **more)
    return JSONRPCError(jsonrpc="2.0", id=id, error=data)


def add_text(reply: Reply, text: str) -> None:
    if isinstance(reply, JSONRPCError):
        reply.error.message += text
    elif isinstance(content := reply.result.get("content"), list):
        content.append({"type": "text", "text": text.strip()})


def refusal(request: JSONRPCRequest, text: str) -> JSONRPCResponse:
    result: Json = {"content": [{"type": "text", "text": text}], "isError": True}
    if is_stateless(request):
        result["resultType"] = "complete"
    return response(request.id, result)


def approval_form(tool: str, arguments: Json) -> Json:
    """It shows every argument. It has a field, since some clients accept an empty form unasked."""
    shown = json.dumps(arguments, indent=2, ensure_ascii=False).split("\n")
    return {
        "message": "\n".join(map(printable, [f"Approve this call of {tool}?", *shown])),
        "requestedSchema": {
            "type": "object",
            "properties": {"approve": {"type": "boolean", "title": "Approve this call"}},
            "required": ["approve"],
        },
    }


def is_yes(answer: Json) -> bool:
    return answer.get("action") == "accept" and object_at(answer, "content").get("approve") is True
