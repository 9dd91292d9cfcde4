"""The names of the keys. A namespace's keys share a hash tag, so a cluster keeps them together.

On a single server the default namespace has no tag. Histories keep the keys that format 2 gave
them, since release 0.2 would take a missing key for a new conversation, and allow everything again.
"""

from functools import lru_cache, partial
from typing import Final

from toollatch.store.base import Kind

DEFAULT_NAMESPACE: Final = "default"


class Keys:
    def __init__(self, tag: str = "") -> None:
        self.root = f"toollatch:{{{tag}}}:" if tag else "toollatch:"
        self.format = self.root + "format"
        self.server = self.root + "2:{server}:"
        self.registered = self.server + "registered"  # a set of names
        self.expiring = self.server + "expiring"  # the toolsets that have an expiry index
        self.probe = self.server + "writable"
        self.replication = self.server + "replication"
        # Every script declares this key, and it never exists. So a cluster starts no script in a
        # slot that is moving, where it would stop one halfway, at the first key that it removed.
        self.absent = self.server + "absent"
        self.of = lru_cache(maxsize=1024)(partial(KeyNames, self.root))


class KeyNames:
    """Those of one kind of subject in one toolset."""

    def __init__(self, root: str, toolset: str, kind: Kind) -> None:
        self.prefix = f"{root}2:{{{len(toolset)}:{toolset}}}:"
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
