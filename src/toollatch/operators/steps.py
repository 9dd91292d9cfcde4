"""Keeps an operator's request from holding up agents, and from running long."""

import time
from collections.abc import Iterator, Sequence
from typing import Final, TypeVar

_Item = TypeVar("_Item")

STEP: Final = 16  # conversations or counts that are read under one hold of the engine's locks
_LONGEST_PAUSE: Final = 0.01


class Pace:
    """A request's deadline, and the pauses that it makes between its steps."""

    def __init__(self, seconds: float = 0.25) -> None:
        self._resumed = time.monotonic()
        self._deadline = self._resumed + seconds

    @property
    def spent(self) -> bool:
        return time.monotonic() > self._deadline

    def give_way(self) -> None:
        """Sleeps as long as it has worked. Locks are not fair, so only a sleep lets others in."""
        time.sleep(min(time.monotonic() - self._resumed, _LONGEST_PAUSE))
        self._resumed = time.monotonic()

    def steps(self, items: Sequence[_Item]) -> Iterator[Sequence[_Item]]:
        for first in range(0, len(items), STEP):
            self.give_way()
            yield items[first : first + STEP]
