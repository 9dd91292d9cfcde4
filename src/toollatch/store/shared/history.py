"""A subject on a server is a list of entries, one for each write: a digest, a tag, then facts.

A digest hashes the whole history up to its entry. So the last digest alone shows whether a copy is
current, even of a history that was lost and has regrown, and each digest checks all before it.
"""

from typing import Final

import msgspec
from xxhash import xxh3_64_digest

from toollatch.store.base import Change, Cursor, Page

Position = tuple[int, bytes]  # how many entries, and the last one's digest
START: Final[Position] = (0, b"")
DIGEST_BYTES: Final = 8
# Format 3 added the tag. No facts start with this byte, so release 0.2 refuses what follows it.
_TAG: Final = b"\xf3"


class Excerpt(msgspec.Struct, gc=False):
    """Entries from a reader's position on, or from the start if that position is not stored."""

    total: int  # how many the subject has
    start: int
    entries: list[bytes]


DAMAGED: Final = Excerpt(1, 0, [])  # for a server that finds no list where one should be


class Reading(msgspec.Struct, gc=False):
    """What has been read of a subject since a cursor. A long one takes several excerpts."""

    cursor: Cursor
    position: Position
    whole: bool
    parts: list[bytes] = []

    def take(self, excerpt: Excerpt) -> bool:
        """False if the excerpt is damaged."""
        if excerpt.start != self.position[0]:
            self.position, self.whole, self.parts = START, True, []
        for entry in excerpt.entries:
            body = entry[DIGEST_BYTES:]
            self.position = _advance(self.position, body)
            if self.position[1] != entry[:DIGEST_BYTES]:
                return False
            self.parts.append(body.removeprefix(_TAG))
        return bool(excerpt.entries) or self.position[0] == excerpt.total

    def page(self) -> Page:
        return Page(self.position if self.position[0] else None, b"".join(self.parts), self.whole)


def entry_for(change: Change) -> tuple[bytes, Position | None]:
    """What the change appends, which may be nothing, and the position that it leads to."""
    position = None if change.erase else change.position
    if not change.facts:
        return b"", position
    body = _TAG + change.facts
    position = _advance(position or START, body)
    return position[1] + body, position


def _advance(position: Position, body: bytes) -> Position:
    count, digest = position
    return count + 1, xxh3_64_digest(body, int.from_bytes(digest))
