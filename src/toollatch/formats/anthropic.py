"""Anthropic's Messages API."""

from toollatch.formats.events import Events, tool_call, tool_result
from toollatch.formats.fields import Fields, first, inner, word

SERVER_TOOLS = (  # what their types start with
    "advisor",
    "code_execution",
    "mcp_toolset",
    "tool_search_tool",
    "web_fetch",
    "web_search",
)


def read_part(block: Fields, kind: str) -> Events:
    if kind in ("tool_use", "server_tool_use", "mcp_tool_use"):
        arguments = first(block, ("input", "arguments", "args"))
        call = tool_call(block.get("id"), block.get("name"), arguments, "anthropic")
        return [call if kind == "tool_use" else call._replace(by_provider=True)]
    if kind == "tool_result" or (kind.endswith("_tool_result") and "tool_use_id" in block):
        failed = block.get("is_error") or word(block, "status") == "error"
        if kind != "tool_result":  # a server's tool reports its error as a block
            failed = failed or word(inner(block, "content"), "type").endswith("_error")
        return [tool_result(block.get("tool_use_id"), block.get("content"), not failed)]
    return None
