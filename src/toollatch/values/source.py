"""An expression's text with its definitions written out, and the way back to the author's text."""

import re
from bisect import bisect_right
from functools import lru_cache
from typing import NamedTuple

from toollatch.values.terms import Term

_TOKEN = re.compile(
    r"""(?isx)
    //[^\n]* | b?r b? (?P<raw>'''|\"\"\"|'|") .*? (?P=raw)
    | b? (?P<quote>'''|\"\"\"|'|") (?:\\.|[^\\])*? (?P=quote)
    | `[^`]*` | \d*\.?\d+(?:e[+-]?\d+)?\w* | \w+ | \.\?? | \S
    """
)
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_MAX_QUOTE = 160


class Place(NamedTuple):
    column: int  # from 1, in the expression as it was written
    text: str
    within: str = ""  # " in `NAME`", if the text is part of a definition

    def __str__(self) -> str:
        return f"`{self.text}`{self.within}"


class Replacement(NamedTuple):
    name: str
    offset: int  # of the name, in `written`
    start: int  # of what stands for it in `text`, without any brackets around that
    end: int  # with them
    definition: "Source | None"


class Source(NamedTuple):
    written: str
    text: str  # what the library gets, and what the offsets of terms count in
    replacements: tuple[Replacement, ...] = ()

    def locate(self, term: Term) -> Place:
        return self.place(*(term.offsets or (0, len(self.text))))

    def place(self, *offsets: int) -> Place:
        """Of the part that these offsets lie in, within the innermost definition that holds it."""
        first, last = min(offsets), max(offsets)
        for one in self.replacements:
            if one.definition and one.start <= first and last < one.end:
                _, text, within = one.definition.place(first - one.start, last - one.start)
                return Place(one.offset + 1, text, within or f" in `{one.name}`")
        return _extent(self.written, self._as_written(first), self._as_written(last))

    def _as_written(self, offset: int) -> int:
        for one in reversed(self.replacements):
            if offset >= one.start:
                return one.offset + (0 if offset < one.end else len(one.name) + offset - one.end)
        return offset


@lru_cache(1024)  # call after call may fail at one place
def _extent(source: str, *offsets: int) -> Place:
    """The library marks one token of each node, not its extent."""
    tokens = [token for token in _TOKEN.finditer(source) if not token[0].startswith("//")]
    texts = [token[0] for token in tokens]
    starts = [token.start() for token in tokens]
    first, last = (max(0, bisect_right(starts, offset) - 1) for offset in offsets)
    if texts[last] in (".", ".?", "-"):
        last += 1
    depth = 0
    for text in texts[first : last + 1]:
        depth += _DEPTH.get(text, 0)
        while depth < 0 and first:  # it closes a bracket that opened earlier
            first -= 1
            depth += _DEPTH.get(texts[first], 0)
    while depth > 0 and last + 1 < len(texts):
        last += 1
        depth += _DEPTH.get(texts[last], 0)
    if (
        first
        and texts[first] == "("
        and texts[first - 1].isidentifier()
        and texts[first - 1] != "in"
    ):
        first -= 1
    while first and "." in texts[first - 1 : first + 1]:  # a qualified function's name
        first -= 1
    text = " ".join(source[starts[first] : tokens[last].end()].split())
    clipped = text if len(text) <= _MAX_QUOTE else text[: _MAX_QUOTE - 3] + "..."
    return Place(starts[first] + 1, clipped)
