"""What rules read as the `result` of an MCP tool, however its call came."""

import json

from toollatch.outcomes import Any


def tool_value(result: dict[str, Any]) -> object:
    """The structured content, or else the text."""
    blocks: Any = result.get("content")
    try:
        value: object = "\n".join(block["text"] for block in blocks)
    except (KeyError, TypeError):
        value = blocks
    if (structured := result.get("structuredContent")) is None:
        return value
    wrapped = may_be_wrapper(structured) and parsed(value) != structured
    return structured["result"] if wrapped else structured


def may_be_wrapper(structured: object) -> bool:
    """The Python SDK puts what is not an object into one, but not in the text."""
    return isinstance(structured, dict) and structured.keys() == {"result"}


def parsed(text: Any) -> object:
    """None if it is not JSON text."""
    try:
        return json.loads(text)
    except (TypeError, ValueError, RecursionError):
        return None
