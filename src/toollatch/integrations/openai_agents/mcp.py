"""An MCP server's tools: a call is sent once, and an error that comes as a result is seen."""

from functools import partial
from typing import Any

from agents.mcp import MCPServer, MCPToolCustomDataContext

from toollatch.integrations.attempt import current_attempt
from toollatch.outcomes.mcp import ending_of_text


def watch(server: MCPServer) -> None:
    # Its data extractor is the one place where the SDK shows a result's `isError`.
    extractor = getattr(server, "custom_data_extractor", None)
    if getattr(extractor, "func", None) is not _report_error:
        server.custom_data_extractor = partial(_report_error, extractor)
    # A call that timed out may have had its effect. If the model calls again, that is judged.
    if hasattr(server, "max_retry_attempts"):
        server.max_retry_attempts = 0


def _report_error(extractor: Any, result: MCPToolCustomDataContext) -> Any:
    if result.is_error and (attempt := current_attempt.get()):
        output: Any = result.tool_output
        text = output.get("text", "") if isinstance(output, dict) else ""
        attempt.raised(None, ending_of_text(result.tool_name, text))
    return extractor and extractor(result)
