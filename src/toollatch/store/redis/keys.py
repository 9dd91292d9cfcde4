"""The names of the keys. All of a toolset's share a hash tag.

Histories keep the keys that format 2 gave them, since release 0.2 would take a missing key for a
new conversation, and allow everything again.
"""

from functools import lru_cache
from typing import Final

from toollatch.store.base import Kind

PREFIX: Final = "toollatch:2:"
FORMAT: Final = "toollatch:format"
REGISTERED: Final = PREFIX + "{server}:registered"  # a set of names
EXPIRING: Final = PREFIX + "{server}:expiring"  # the toolsets that have an expiry index
PROBE: Final = PREFIX + "{server}:writable"
REPLICATION: Final = PREFIX + "{server}:replication"


class KeyNames:
    """Those of one kind of subject in one toolset."""

    def __init__(self, toolset: str, kind: Kind) -> None:
        self.prefix = f"{PREFIX}{{{len(toolset)}:{toolset}}}:"
        noun = Kind(kind).name.lower()
        self.rules = self.prefix + "registered"
        self.turn = self.prefix + "next"
        # Sorted sets of ids, scored by: nothing, the last write, the oldest open run, the expiry.
        self.indexes = tuple(
            f"{self.prefix}{noun}s-by-{order}" for order in ("id", "time", "open", "expiry")
        )
        self._subject = f"{self.prefix}{noun}:"

    def subject(self, id: str) -> str:
        return self._subject + id


keys_of: Final = lru_cache(maxsize=1024)(KeyNames)
