"""A subject on a server is a list of entries, one for each write: a mark, then facts.

A mark hashes the whole history up to its entry. So the last mark alone shows whether a copy is
current, even of a history that was lost and has regrown, and each mark checks all before it.
"""

from typing import Final

import msgspec
from xxhash import xxh3_64_digest

from toollatch.store.base import Change, Cursor, Page

Position = tuple[int, bytes]  # how many entries, and the last one's mark
START: Final[Position] = (0, b"")
_MARK_BYTES: Final = 8


class Excerpt(msgspec.Struct, gc=False):
    """Entries from a reader's position on, or from the start if that position is not stored."""

    total: int  # how many the subject has
    start: int
    entries: list[bytes]


DAMAGED: Final = Excerpt(1, 0, [])  # for a server that finds no list where one should be


class Reading(msgspec.Struct, gc=False):
    """The way from a cursor to the end of its subject, as far as it is read."""

    cursor: Cursor
    position: Position
    whole: bool
    parts: list[bytes] = []

    def take(self, excerpt: Excerpt) -> bool:
        """False if the excerpt is damaged."""
        if excerpt.start != self.position[0]:
            self.position, self.whole, self.parts = START, True, []
        for entry in excerpt.entries:
            facts = entry[_MARK_BYTES:]
            self.position = _advance(self.position, facts)
            if self.position[1] != entry[:_MARK_BYTES]:
                return False
            self.parts.append(facts)
        return bool(excerpt.entries) or self.position[0] == excerpt.total

    def page(self) -> Page:
        return Page(self.position if self.position[0] else None, b"".join(self.parts), self.whole)


def entry_for(change: Change) -> tuple[bytes, Position | None]:
    """What the change appends, which may be nothing, and the position that it leads to."""
    position = None if change.erase else change.position
    if not change.facts:
        return b"", position
    position = _advance(position or START, change.facts)
    return position[1] + change.facts, position


def _advance(position: Position, facts: bytes) -> Position:
    count, mark = position
    return count + 1, xxh3_64_digest(facts, int.from_bytes(mark))
