"""Moves what release 0.1.0 stored to format 2's keys, so that scans list it.

No decision waits for this: reads fall back to the old keys, and a write moves its own subject. Each
move is atomic, so a kill loses only the place in the search.

Release 0.1.0 deletes its probe key before every answer. We keep a note there: when a search began,
and then `_DONE`. A note that is still there shows that 0.1.0 has stored nothing since.
"""

import re
import time
from typing import Final

from toollatch.core.history.facts import last_written, open_since
from toollatch.errors import DataLoss
from toollatch.store.base import Change, Cursor, Kind, Page
from toollatch.store.keys import split_key
from toollatch.store.redis import scripts
from toollatch.store.redis.keys import (
    OLD_CONVERSATION,
    OLD_PROBE,
    OLD_TOOLSET,
    REGISTERED,
    keys_of,
)
from toollatch.store.redis.server import RedisServer
from toollatch.store.shared.store import SharedStore

_DONE: Final = b"migrated"
_QUIET: Final = 10_000_000  # microseconds without 0.1.0 before its conversations are taken from it
_SLICE: Final = 0.05  # seconds of work at a time
_KEYS: Final = 256  # looked at in one step


class Migration:
    def __init__(self, server: RedisServer, store: SharedStore) -> None:
        self._server = server
        self._store = store
        self._note = b""
        self._cursor = 0
        self._connection = 0  # the cursor means nothing to a server that has restarted

    def advance(self, *, urgent: bool) -> bool:
        """Does a bounded share; true at the end of a search. Unless it is urgent, it moves nothing
        while 0.1.0 is running, which can go on serving what is not moved."""
        note = self._server.call("GET", OLD_PROBE)
        if note == _DONE:
            return True
        now = self._server.time()
        if not note or not note.isdigit():
            note = b"%d" % now
            self._server.call("SET", OLD_PROBE, note)
        if not self._cursor:
            self._note = note
        deadline = time.monotonic() + _SLICE
        while True:
            if self._connection != self._server.connections_made:
                self._cursor, self._connection = 0, self._server.connections_made
            cursor, keys = self._search(self._cursor, "toollatch:1:*", _KEYS)
            if keys and not urgent and now - int(note) < _QUIET:
                return False
            self._move(keys)
            if self._connection == self._server.connections_made:
                self._cursor = cursor
                if not cursor:
                    self._server.run(scripts.REPLACE, [OLD_PROBE], [self._note, _DONE])
                    return True
            if time.monotonic() > deadline:
                return False

    def toolsets_left(self) -> set[str]:
        names: set[str] = set()
        cursor, searching = 0, self._server.call("GET", OLD_PROBE) != _DONE
        while searching:
            cursor, keys = self._search(cursor, OLD_TOOLSET + "*", 10_000)
            names.update(key.removeprefix(OLD_TOOLSET) for key in keys)
            searching = cursor != 0
        return names

    def _search(self, cursor: int, pattern: str, count: int) -> tuple[int, list[str]]:
        """Leaves out markers, which are strings."""
        following, keys = self._server.call("SCAN", cursor, "MATCH", pattern, "COUNT", count)
        strings = self._server.call("MGET", *keys) if keys else []
        left = {key.decode() for key, string in zip(keys, strings, strict=True) if string is None}
        return int(following), list(left)

    def _move(self, keys: list[str]) -> None:
        cursors = []
        for key in keys:
            if key.startswith(OLD_TOOLSET):
                name = key.removeprefix(OLD_TOOLSET)
                rules = keys_of(name, Kind.CONVERSATION).rules
                self._server.run(scripts.MOVE_TOOLSET, [REGISTERED, *rules], [name])
            elif re.match(rf"{OLD_CONVERSATION}[0-9]+:", key):
                cursors.append(Cursor(*split_key(key.removeprefix(OLD_CONVERSATION)), None))
        while cursors:
            pages = list(zip(cursors, self._store.read({}, cursors)[1], strict=True))
            moves = [_move(cursor, page) for cursor, page in pages if isinstance(page, Page)]
            self._store.commit(list(filter(None, moves)), True)
            cursors = [cursor for cursor, page in pages if page is None]


def _move(cursor: Cursor, page: Page) -> Change | None:
    try:
        written, since = last_written(page.facts), open_since(page.facts)
    except DataLoss:
        return None  # it stays where it is, and is refused there
    return Change(
        cursor.toolset, cursor.id, page.position, None, False, b"", written, open_since=since
    )
