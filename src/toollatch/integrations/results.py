"""A tool's result as the rules read it, for the frameworks that are built on Pydantic."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic_core import to_jsonable_python


def result_value(result: Any) -> object:
    """Text that comes as content blocks, as an MCP server's does, is taken out of them."""
    if isinstance(result, Iterator):
        raise TypeError("to read it would use it up")
    value = to_jsonable_python(result)
    blocks = value if isinstance(value, list) else [value]
    if blocks and all(map(_is_text_block, blocks)):
        return "\n".join(block["text"] for block in blocks)
    return value


def _is_text_block(block: object) -> bool:
    return (
        isinstance(block, Mapping)
        and block.get("type") == "text"
        and isinstance(block.get("text"), str)
    )
