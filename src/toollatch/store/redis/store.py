"""The `Store` operations on Valkey or Redis. A read and a commit are one script each."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Final

from toollatch.errors import FailedPrecondition, Unavailable
from toollatch.store.base import Change, Cursor, Kind, Order, Scan, StoredToolset
from toollatch.store.redis import migration, scripts
from toollatch.store.redis.keys import EXPIRING, FORMAT, PROBE, REGISTERED, keys_of
from toollatch.store.redis.server import RedisServer
from toollatch.store.shared.history import DAMAGED, START, Excerpt, Reading
from toollatch.store.shared.store import READ_BYTES, SWEEP, Fetched, ScanPlace, SharedStore

_SWEPT_TOOLSETS: Final = 16  # in one call of `expired`


class RedisStore(SharedStore):
    server_class = RedisServer
    _server: RedisServer

    def check(self) -> None:
        super().check()
        self._run(scripts.TRY_WRITING, [PROBE], [])

    def toolset_names(self) -> list[str]:
        return sorted(map(bytes.decode, self._server.call("SMEMBERS", REGISTERED)))

    def save_toolset(self, name: str, toolset: StoredToolset) -> None:
        keys = [REGISTERED, keys_of(name, Kind.CONVERSATION).rules]
        self._run(scripts.SAVE_TOOLSET, keys, [name, toolset.revision, toolset.rules])

    def expired(self, before: int) -> list[tuple[str, str]]:
        """Removes some that are past the deadline which their last writer set, and names them.

        The server's own expiry is not used: a volatile-* policy would evict such keys early.
        """
        self.read({}, [])  # sets the clock
        now_ms = self.now // 1000
        gone: list[tuple[str, str]] = []
        for name in map(bytes.decode, self._server.call("SRANDMEMBER", EXPIRING, _SWEPT_TOOLSETS)):
            keys = keys_of(name, Kind.CONVERSATION)
            limit = ("LIMIT", 0, SWEEP - len(gone))
            due = self._server.call("ZRANGEBYSCORE", keys.indexes[-1], "-inf", now_ms, *limit)
            subjects = [keys.subject(id.decode()) for id in due]
            ids = self._run(scripts.EXPIRE, [EXPIRING, *keys.indexes, *subjects], [name, *due])
            gone += ((name, id.decode()) for id in ids)
        return gone

    def _run(self, script: scripts.Script, keys: list[str], arguments: list[Any]) -> Any:
        """The format's key may go at any time, if the server is emptied or restored."""
        keys.append(FORMAT)
        while (result := self._server.run(script, keys, arguments)) == scripts.OTHER_FORMAT:
            try:
                self._upgrade()
            except FailedPrecondition as error:
                raise Unavailable(str(error)) from None
        return result

    def _upgrade(self) -> None:
        migration.upgrade(self._server, self)

    def _fetch(self, revisions: Mapping[str, str | None], readings: Sequence[Reading]) -> Fetched:
        keys = [PROBE]
        arguments: list[Any] = [len(revisions), READ_BYTES]
        for name, revision in revisions.items():
            keys.append(keys_of(name, Kind.CONVERSATION).rules)
            arguments.append(revision or "")
        for reading in readings:
            keys.append(self._key(reading.cursor))
            arguments += reading.position
        now, changed, subjects = self._run(scripts.READ, keys, arguments)
        excerpts = {number: Excerpt(*found) if found else DAMAGED for number, *found in subjects}
        return now, changed, excerpts

    def _append(
        self, changes: Sequence[Change], entries: Sequence[bytes], conditions: Sequence[Cursor]
    ) -> tuple[int, Iterable[int]]:
        sections: dict[tuple[str, Kind, str | None], list[int]] = {}
        for number, change in enumerate(changes):
            sections.setdefault((change.toolset, change.kind, change.revision), []).append(number)
        keys = [EXPIRING, *map(self._key, conditions)]
        arguments: list[Any] = [self._retain_ms, self._turns.waiting_since, self._turns.claim_ms]
        arguments.append(len(conditions))
        for condition in conditions:
            arguments += (condition.toolset, (condition.position or START)[1])
        for (toolset, kind, revision), numbers in sections.items():
            section = keys_of(toolset, kind)
            keys += (section.rules, section.turn, *section.indexes)
            arguments += (toolset, revision or "", int(kind), len(numbers))
            for number in numbers:
                change = changes[number]
                digest = change.position[1] if change.position else b""
                flags = change.erase + 2 * change.together
                keys.append(section.subject(change.id))
                arguments += (number, change.id, digest, flags, entries[number])
                arguments += (change.time, change.open_since)
        race, left_out = self._run(scripts.COMMIT, keys, arguments)
        return race, left_out

    def _list(self, scan: Scan, after: ScanPlace | None, limit: int) -> list[tuple[int, str, int]]:
        by_id, by_time, by_open, _ = keys_of(scan.toolset, scan.kind).indexes
        index, way, start = {
            Order.ID: (by_id, "up" if after else "from", (0, scan.prefix)),
            Order.LATEST: (by_time, "down", ("+inf", "")),
            Order.OPEN: (by_open, "up", ("-inf", "")),
        }[scan.order]
        found = self._run(scripts.LIST, [index, by_time], [limit, way, *(after or start)])
        prefix = scan.prefix.encode() if scan.order == Order.ID else b""
        return [(rank, id.decode(), time) for id, rank, time in found if id.startswith(prefix)]

    def _locate(self, cursor: Cursor) -> str:
        return f"the key {self._key(cursor)!r}"

    def _key(self, cursor: Cursor) -> str:
        return keys_of(cursor.toolset, cursor.kind).subject(cursor.id)
