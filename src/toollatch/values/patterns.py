"""Regular expressions, in RE2's syntax, as far as they must be read before RE2 gets them."""

import re
from functools import lru_cache

_TOKEN = re.compile(
    r"(?s)\\Q.*?(?:\\E|$)|\\[pPx]\{[^}]*\}|\\[pP]?.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]"
    r"|\{(\d+)(?:,(\d*))?\}|."
)
_CAPTURING = re.compile(r"\((?:\?P?<\w+>|(?!\?))")


@lru_cache(256)
def size(pattern: str) -> tuple[int, int]:
    """The states of a regular expression, and the price of compiling it, as each call does."""
    groups: list[list[tuple[int, int]]] = [[(1, 0)]]
    for token in _TOKEN.finditer(pattern + ")" * pattern.count("(")):
        text, atoms = token[0], groups[-1]
        if text == "(":
            groups.append([(0, 0)])
        elif text == ")":
            if len(groups) > 1:
                groups.pop()
                groups[-1].append((sum(one[0] for one in atoms), sum(one[1] for one in atoms)))
        elif token[1]:
            repeats = 1 + int(token[2] or token[1])
            atoms[-1] = (atoms[-1][0] * repeats, atoms[-1][1] * repeats)
        else:
            states = len(text) if text.startswith("\\Q") else 1
            unicode_classes = text.lower().count("\\p")
            atoms.append((states, 2000 * len(text.encode()) + 1_200_000 * unicode_classes))
    return sum(one[0] for one in groups[0]), sum(one[1] for one in groups[0])


def with_one_group(pattern: str) -> str | None:
    """Only its first group still captures, as the CEL library demands. None if it has no group."""
    opens = [_CAPTURING.match(pattern, token.start()) for token in _TOKEN.finditer(pattern)]
    groups = [found for found in opens if found]
    for group in reversed(groups[1:]):
        pattern = f"{pattern[: group.start()]}(?:{pattern[group.end() :]}"
    return pattern if groups else None
