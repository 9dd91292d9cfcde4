"""How a call of an MCP server's tool ended, from its reply or from what a framework made of that.

`tool` is always the server's own name for it, without any prefix that a client adds.
"""

from collections.abc import AsyncGenerator, Awaitable, Generator, Mapping
from typing import Any

from toollatch.outcomes.table import FAILED, SUCCEEDED, UNKNOWN, Ending, ending_in

_YET_TO_RUN = (Awaitable, Generator, AsyncGenerator)  # what a function gives before its body runs


def ending_of(tool: str, reply: Mapping[str, Any], **known: object) -> Ending:
    """`reply` has a `result` or an `error`. `known` are the other fields that `mcp.json` reads."""
    error, blocks = reply.get("error"), _fields(reply.get("result")).get("content")
    texts = [_fields(block).get("text") for block in blocks] if isinstance(blocks, list) else []
    text = error["message"] if error else "\n".join(each for each in texts if isinstance(each, str))
    stated = {name: value for name, value in known.items() if value}
    return ending_in("mcp", {**reply, **stated, "tool": tool, "text": text})


def ending_of_value(tool: str, value: object) -> Ending:
    """A function that returns has succeeded, unless it hands on an MCP result that is an error."""
    if isinstance(value, _YET_TO_RUN):
        return UNKNOWN
    fields = _fields(value)
    if "content" in fields and fields.get("isError", fields.get("is_error")) is True:
        return ending_of(tool, {"result": {"isError": True, "content": fields["content"]}})
    return SUCCEEDED


def ending_of_text(tool: str, text: str) -> Ending:
    """For an error of which a framework keeps only the text, and so not who wrote it."""
    ending = ending_of_value(tool, {"isError": True, "content": [{"text": text}]})
    return ending if ending is FAILED else UNKNOWN


def ending_of_exception(tool: str, error: BaseException) -> Ending:
    """The error must come from the call of this very tool: a JSON-RPC error may name no tool."""
    for each in (error, error.__cause__):
        if hasattr(data := getattr(each, "error", None), "model_dump"):  # the SDK's `MCPError`
            return ending_of(tool, {"error": data.model_dump()})  # type: ignore[union-attr]
    return ending_of_text(tool, str(error))


def _fields(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else getattr(value, "__dict__", {})
