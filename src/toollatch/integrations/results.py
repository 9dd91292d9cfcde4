"""A tool's result as the rules read it, for the frameworks that are built on Pydantic."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import to_jsonable_python

from toollatch.outcomes.table import value_at


def result_value(result: Any) -> object:
    """Text that comes as content blocks, as an MCP server's does, is taken out of them."""
    if isinstance(result, Iterator):
        raise TypeError("to read it would use it up")
    value = to_jsonable_python(result)
    blocks = value if isinstance(value, list) else [value]
    texts: Any = [value_at(block, "type") == "text" and block.get("text") for block in blocks]
    return "\n".join(texts) if set(map(type, texts)) == {str} else value
