"""An MCP server's tools: a call is sent once, and an error that comes as a result is seen."""

from functools import cache, partial
from typing import Any

from agents.mcp import MCPServer, MCPToolCustomDataContext

from toollatch.integrations.attempt import current_attempt
from toollatch.outcomes.mcp import ending_of_text


def watch(server: MCPServer) -> None:
    # Its data extractor is the one place where the SDK shows a result's `isError`.
    extractor = getattr(server, "custom_data_extractor", None)
    if getattr(extractor, "func", None) is not _report_error:
        server.custom_data_extractor = partial(_report_error, extractor)
    if vars(server).get("max_retry_attempts") and not isinstance(server, _SendsOnce):
        server.__class__ = _sending_once(type(server))


def _report_error(extractor: Any, result: MCPToolCustomDataContext) -> Any:
    if result.is_error and (attempt := current_attempt.get()):
        output: Any = result.tool_output
        text = output.get("text", "") if isinstance(output, dict) else ""
        attempt.raised(None, ending_of_text(result.tool_name, text))
    return extractor and extractor(result)


class _SendsOnce:
    """A call that timed out may have had its effect. If the model calls again, that is judged."""

    @property
    def max_retry_attempts(self) -> Any:
        return 0 if current_attempt.get() else vars(self)["max_retry_attempts"]

    @max_retry_attempts.setter
    def max_retry_attempts(self, count: int) -> None:
        vars(self)["max_retry_attempts"] = count


@cache
def _sending_once(kind: type) -> type:
    return type(kind.__name__, (kind, _SendsOnce), {})
