"""Amazon Bedrock's Converse API."""

from typing import Any

from toollatch.formats.events import Events, tool_call, tool_result
from toollatch.formats.fields import Fields, fold, inner, word

TOOL_CONFIG = fold("toolConfig")
SYSTEM_TOOL = fold("systemTool")
WRAPPERS = (fold("toolSpec"), SYSTEM_TOOL)
CACHE_POINT = fold("cachePoint")  # it stands among the tools, and is none


def read_part(block: Fields, kind: str) -> Events:
    if use := inner(block, "toolUse"):
        call = tool_call(use.get("toolUseId"), use.get("name"), use.get("input"), "bedrock")
        return [call._replace(by_provider=use.get("type") == "server_tool_use")]
    if result := inner(block, "toolResult"):
        match content := result.get("content"):
            case [{"json": value}]:
                content = value
        return [tool_result(result.get("toolUseId"), content, word(result, "status") != "error")]
    return None


def unwrap(reply: Fields) -> list[Any] | None:
    message = inner(inner(reply, "output"), "message")
    return [message] if "role" in message and "type" not in reply else None
