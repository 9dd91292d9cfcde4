"""Mends two things that all of the MCP SDK's transports do with a message that they cannot read."""

import json
import logging
import re
from typing import Any, Final

from mcp.types import JSONRPCMessage, jsonrpc_message_adapter
from pydantic import ValidationError

_LONE_SURROGATE: Final = re.compile("[\ud800-\udfff]")  # json.loads has joined the pairs


def mend_sdk() -> None:
    """For the proxy's own process, once its logging is set up. The SDK has no hook for either."""
    strict = jsonrpc_message_adapter.validate_json

    def validate_json(text: str | bytes, **options: Any) -> JSONRPCMessage:
        """Replaces lone surrogates, or a tool's reply that was cut inside an emoji is lost."""
        try:
            return strict(text, **options)
        except ValidationError as error:
            try:
                text = text if isinstance(text, str) else text.decode(errors="replace")
                message = json.loads(text)
                if message.get("method") == "tools/call":  # its arguments are never changed
                    raise error
                mended = _LONE_SURROGATE.sub("\ufffd", json.dumps(message, ensure_ascii=False))
            except (ValueError, AttributeError, RecursionError):
                raise error from None
            return strict(mended, **options)

    jsonrpc_message_adapter.validate_json = validate_json  # type: ignore[method-assign,assignment]
    for handler in logging.getLogger().handlers:
        handler.addFilter(_without_exception)


def _without_exception(record: logging.LogRecord) -> bool:
    """The SDK logs the parser's error, which quotes the message."""
    if record.name.startswith("mcp."):
        record.exc_info = None
    return True
