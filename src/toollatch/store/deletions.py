"""What a store keeps of a deleted conversation: a fingerprint of its id, and the time.

A deletion's own id starts with the day, so a scan by id meets the oldest first.
"""

import hashlib
from typing import Final

from toollatch.store.base import Change, Cursor, Kind, ScanHit, conversation_key

DAY: Final = 86_400_000_000
DAYS_KEPT: Final = 30
KEPT_FOR: Final = DAYS_KEPT * DAY


def fingerprint(toolset: str, conversation: str) -> str:
    """Cryptographic, since xxhash of a short id can be reversed."""
    key = conversation_key(toolset, conversation).encode()
    return hashlib.blake2b(key, digest_size=16).hexdigest()


def cursor(toolset: str, conversation: str, when: int) -> Cursor:
    id = f"{when // DAY:07}{fingerprint(toolset, conversation)}"
    return Cursor(toolset, id, None, Kind.DELETION)


def change(deletion: Cursor, when: int) -> Change:
    """Stores the deletion, in place of an earlier one of the same day."""
    toolset, id, position = deletion.toolset, deletion.id, deletion.position
    return Change(toolset, id, position, None, True, b"%d" % when, when, Kind.DELETION)


def removable_from(deletion: ScanHit) -> int:
    """The deletions of one day go together, once the last of them is old enough."""
    return (deletion.time // DAY + 1) * DAY + KEPT_FOR
