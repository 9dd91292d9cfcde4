"""Keys in any spelling: one provider's SDKs write `functionCall` and `function_call`."""

import re
from functools import lru_cache

_IGNORED = re.compile(r"[\s_-]+")


def fold(text: str) -> str:
    """What is left of a key or a fixed value without its letter case and separators."""
    return _fold_short(text) if len(text) < 64 else _fold(text)


def _fold(text: str) -> str:
    return _IGNORED.sub("", text).lower()


_fold_short = lru_cache(maxsize=4096)(_fold)
