"""What the proxy needs of the MCP SDK and has no hook for. It touches only the proxy's process."""

import logging
from collections.abc import Awaitable, Callable

from mcp.server import streamable_http_manager


def serve_sessions_with(serve: Callable[..., Awaitable[None]]) -> None:
    """The session manager would answer each session's messages itself, and not relay them."""
    if not hasattr(streamable_http_manager, "serve_loop"):
        raise RuntimeError("toollatch cannot use this version of the MCP SDK: install mcp 2.4")
    vars(streamable_http_manager)["serve_loop"] = serve


def without_exception(record: logging.LogRecord) -> bool:
    """A filter for log handlers. The SDK logs the parser's error, which quotes the message."""
    if record.name.startswith("mcp."):
        record.exc_info = None
    return True
