"""The names of the keys.

Histories keep the keys that format 2 gave them, since release 0.2 would take a missing key for a
new conversation, and allow everything again.
"""

from functools import lru_cache
from typing import Final

from toollatch.store.base import Kind

ROOT: Final = "toollatch:"
FORMAT: Final = ROOT + "format"
_SERVER: Final = ROOT + "2:{server}:"
REGISTERED: Final = _SERVER + "registered"  # a set of names
EXPIRING: Final = _SERVER + "expiring"  # the toolsets that have an expiry index
PROBE: Final = _SERVER + "writable"
REPLICATION: Final = _SERVER + "replication"


class KeyNames:
    """Those of one kind of subject in one toolset."""

    def __init__(self, toolset: str, kind: Kind) -> None:
        self.prefix = f"{ROOT}2:{{{len(toolset)}:{toolset}}}:"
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
