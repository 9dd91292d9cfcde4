"""The names of the keys. The number in each is the format, and all of a toolset's share a hash tag.

Release 0.1.0 takes a missing key for a new conversation, and would allow everything again. So where
it would look for something that format 2 holds, there is a marker that it cannot read.
"""

from functools import lru_cache
from typing import Final

from toollatch.store.base import Kind
from toollatch.store.keys import conversation_key

REGISTERED: Final = "toollatch:2:{server}:toolsets"  # a set of names
EXPIRING: Final = "toollatch:2:{server}:expiring"  # the toolsets that have an expiry index
PROBE: Final = "toollatch:2:{server}:probe"

OLD_TOOLSET: Final = "toollatch:1:toolset:"
OLD_CONVERSATION: Final = "toollatch:1:conversation:"
OLD_PROBE: Final = "toollatch:1:probe"
MOVED: Final = "2"  # the marker


class Keys:
    """Those of one kind of subject in one toolset."""

    def __init__(self, toolset: str, kind: Kind) -> None:
        prefix = f"toollatch:2:{{{len(toolset)}:{toolset}}}:"
        noun = Kind(kind).name.lower()
        self.rules = (prefix + "rules", OLD_TOOLSET + toolset)
        self.turn = prefix + "turn"
        # Sorted sets of ids, scored by: nothing, the last write, the oldest open run, the expiry.
        self.indexes = tuple(
            f"{prefix}{noun}s-by-{order}" for order in ("id", "time", "open", "expiry")
        )
        self._subject = f"{prefix}{noun}:"
        self._old_subject = (
            OLD_CONVERSATION + conversation_key(toolset, "")
            if kind == Kind.CONVERSATION
            else self._subject
        )

    def subject(self, id: str) -> tuple[str, str]:
        """Its key, and its key in format 1. A count has only the one, and gives it twice."""
        return self._subject + id, self._old_subject + id


keys_of: Final = lru_cache(maxsize=1024)(Keys)
