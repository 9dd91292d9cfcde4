"""What a store keeps of a deleted conversation: a fingerprint of its id, and the time.

A deletion's own id starts with the day, so a scan by id meets the oldest first. Format 2 left a
tombstone under the conversation's id instead. This module also converts those.
"""

import hashlib
import re
import time
from collections.abc import Sequence
from typing import Final

from toollatch.store.base import Change, Cursor, Kind, Page, Store, conversation_key

DAY: Final = 86_400_000_000
DAYS_KEPT: Final = 30
KEPT_FOR: Final = DAYS_KEPT * DAY

TOMBSTONE_NOTE: Final = b'{"is":"deleted"}'
# The facts of format 2: a creation, the note with its time, and stamps on either side of that.
_TOMBSTONE: Final = re.compile(
    rb"\x01.{15}(?:[\x05\x06].{15})*\x07.{7}(.{8})%b(?:[\x05\x06].{15})*"
    % re.escape(TOMBSTONE_NOTE),
    re.DOTALL,
)
_CONVERTED_AT_ONCE: Final = 500


def cursor(toolset: str, conversation: str, when: int) -> Cursor:
    """The fingerprint is cryptographic, since xxhash of a short id can be reversed."""
    key = conversation_key(toolset, conversation).encode()
    fingerprint = hashlib.blake2b(key, digest_size=16).hexdigest()
    return Cursor(toolset, f"{when // DAY:07}{fingerprint}", None, Kind.DELETION)


def change(toolset: str, conversation: str, when: int) -> Change:
    """Stores the deletion, in place of an earlier one of the same day."""
    id = cursor(toolset, conversation, when).id
    return Change(toolset, id, None, None, True, b"%d" % when, when, Kind.DELETION)


def is_tombstone(facts: bytes) -> bool:
    return _TOMBSTONE.fullmatch(facts) is not None


def convert_tombstones(store: Store, candidates: Sequence[Cursor]) -> None:
    """Those that have been used again stay, and so does damage, for the requests that touch it."""
    for first in range(0, len(candidates), _CONVERTED_AT_ONCE):
        cursors = candidates[first : first + _CONVERTED_AT_ONCE]
        changes, now = [], time.time_ns() // 1000
        for held, page in zip(cursors, store.read({}, cursors)[1], strict=True):
            if isinstance(page, Page) and (tombstone := _TOMBSTONE.fullmatch(page.facts)):
                when = int.from_bytes(tombstone[1], "little")
                changes.append(Change(held.toolset, held.id, page.position, None, True, b"", now))
                if now < when + KEPT_FOR:
                    changes.append(change(held.toolset, held.id, when))
        store.commit(changes, False)
