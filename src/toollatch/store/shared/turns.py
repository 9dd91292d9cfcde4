"""Keeps a writer from losing the race for a busy count for ever.

A commit fails if another writer got in between it and its read, so a slow writer could always lose
to a quick one. A writer that keeps losing therefore claims a turn at the toolset's counts. Until it
succeeds or the claim lapses, the server turns away all writers but those that have waited longer.
The longest waiter is never turned away, so nobody starves and nothing deadlocks. Turns decide only
who goes first: exactness rests on the comparison of positions alone.
"""

import time
from enum import IntEnum
from typing import Final

_NOT_WAITING: Final = 1 << 53  # later than any time, and exact as a double
_CLAIM_MS: Final = 20  # for each race lost so far, as a slow writer needs a long turn
_LONGEST_CLAIM_MS: Final = 1000
_PAUSE: Final = 0.001  # seconds


class Race(IntEnum):
    """How it went for the changes that a commit had to store together."""

    WON = 0
    LOST = 1
    TURNED_AWAY = 2


class Turns:
    def __init__(self) -> None:
        self.waiting_since = _NOT_WAITING  # by the server's clock
        self._losses = 0

    @property
    def claim_ms(self) -> int:
        """How long a turn to claim, should the next race be lost."""
        return min(self._losses * _CLAIM_MS, _LONGEST_CLAIM_MS)

    def note(self, race: int, now: int) -> None:
        if race == Race.WON:
            self.waiting_since, self._losses = _NOT_WAITING, 0
            return
        self.waiting_since = min(self.waiting_since, now)
        if race == Race.LOST:
            self._losses += 1
        else:
            time.sleep(_PAUSE)  # the round tries again at once
