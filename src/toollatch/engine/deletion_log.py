"""When conversations were deleted, for an engine that has no store. It holds no id."""

from collections import OrderedDict
from typing import Final

from toollatch.store import deletions

MOST: Final = 10_000


class DeletionLog:
    """Its engine's lock guards it."""

    def __init__(self) -> None:
        self._times = OrderedDict[str, int]()  # by fingerprint, the oldest first

    def add(self, toolset: str, conversation: str, now: int) -> None:
        fingerprint = deletions.fingerprint(toolset, conversation)
        self._times[fingerprint] = now
        self._times.move_to_end(fingerprint)
        self.expire(now)

    def find(self, toolset: str, conversation: str, now: int) -> int | None:
        self.expire(now)
        return self._times.get(deletions.fingerprint(toolset, conversation))

    def expire(self, now: int) -> None:
        times = self._times
        while times and (
            len(times) > MOST or now >= next(iter(times.values())) + deletions.KEPT_FOR
        ):
            times.popitem(last=False)
