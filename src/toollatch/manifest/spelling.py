"""When one spelling is a typo of another, and "did you mean"."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from toollatch.formats import fold
from toollatch.text import quoted

_NAMESPACE = re.compile(r"^.*(__|[./:])(?=.)")
_MAX_COMPARISONS = 5000


def within_edits(one: str, other: str, edits: int) -> bool:
    """Whether so many insertions, deletions, replacements or swaps turn one into the other."""
    if one == other:
        return True
    if edits == 0 or abs(len(one) - len(other)) > edits:
        return False
    start = 0
    while one[start : start + 1] == other[start : start + 1]:
        start += 1
    one, other, edits = one[start:], other[start:], edits - 1
    return (
        within_edits(one[1:], other[1:], edits)
        or within_edits(one[1:], other, edits)
        or within_edits(one, other[1:], edits)
        or (one[:2] == other[1::-1] and within_edits(one[2:], other[2:], edits))
    )


def is_near(one: str, other: str) -> bool:
    """Whether two tools' names differ only by a slip, by case, or by a server's prefix."""
    one, other = (fold(_NAMESPACE.sub("", name)) for name in (one, other))
    shorter = min(len(one), len(other))
    return within_edits(one, other, 0 if shorter < 3 else 1 if shorter < 10 else 2)


class Suggester:
    """Finds the name that was probably meant. Among very many names it gives only a few hints."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names
        self._hints_left = min(50, 1 + _MAX_COMPARISONS // (1 + len(names)))

    def hint(self, wrong: str) -> str:
        """A clause to append to a message, or nothing."""
        self._hints_left -= 1
        if self._hints_left < 0:
            return ""
        by_fold = {fold(name)[:64]: name for name in self._names}
        best = get_close_matches(fold(wrong)[:64], by_fold, n=1)
        return f"; did you mean {quoted(by_fold[best[0]])}?" if best else ""
