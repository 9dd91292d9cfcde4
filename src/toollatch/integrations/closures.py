"""Frameworks keep some of what an adapter must see only in the functions that they hand it."""

from typing import Any


def captured(function: Any, name: str) -> Any:
    """The variable of that name which a nested function uses, or None."""
    names = getattr(getattr(function, "__code__", None), "co_freevars", ())
    return function.__closure__[names.index(name)].cell_contents if name in names else None
