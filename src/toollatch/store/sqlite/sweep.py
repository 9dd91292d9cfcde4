"""Finding expired conversations, with no index on time for every write to keep up."""

import sqlite3
from collections.abc import Mapping
from itertools import islice
from typing import Final

from toollatch.store.sqlite.statements import select_json

STRETCH_KEYS: Final = 8192
MAX_FOUND: Final = 1024
_LEAST_REST: Final = 1_000_000  # microseconds between passes
_REST_A_KEY: Final = 5  # far more than a look at it takes, so that passes cost little

_STRETCH: Final = """
SELECT json_array(max(key), count(*), json_group_array(key) FILTER (WHERE time < ?))
FROM (SELECT key, time FROM heads WHERE key > ? ORDER BY key LIMIT ?)
"""


class Sweep:
    """Passes over the heads table a stretch at a time, then over the tail, and then rests."""

    def __init__(self) -> None:
        self._reached = ""
        self._seen = 0
        self._resting = range(0)

    def older_than(
        self, before: int, database: sqlite3.Connection, tail: Mapping[str, tuple[int, int]]
    ) -> list[str]:
        if before in self._resting:
            return []
        stretch = before, self._reached, STRETCH_KEYS
        end, seen, old = select_json(database, _STRETCH, stretch, tuple[str | None, int, list[str]])
        found = [key for key in old if key not in tail]
        if len(found) > MAX_FOUND:
            self._reached = found[MAX_FOUND - 1]
            return found[:MAX_FOUND]
        self._seen += seen
        if end and seen == STRETCH_KEYS:
            self._reached = end
            return found
        in_tail = list(islice((key for key, (_, time) in tail.items() if time < before), MAX_FOUND))
        if len(in_tail) < MAX_FOUND:
            self._resting = range(before, before + max(_LEAST_REST, self._seen * _REST_A_KEY))
            self._reached, self._seen = "", 0
        return found + in_tail
