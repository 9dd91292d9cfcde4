"""The `Store` operations on a server, each in one round trip."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Final

import msgspec
import xxhash

from toollatch.errors import DataLoss
from toollatch.store.base import Change, Conflict, Cursor, Page, StoredToolset
from toollatch.store.keys import conversation_key
from toollatch.store.redis import scripts
from toollatch.store.redis.server import Server

_READ_BYTES: Final = 256 << 10  # of one conversation in one round

_PREFIX: Final = "toollatch:1:"  # the number is the format's version
_TOOLSET: Final = _PREFIX + "toolset:"
_CONVERSATION: Final = _PREFIX + "conversation:"
_MARK_BYTES: Final = 8
_AGES: Final = 1e12  # seconds; a longer expiry would overflow the server's clock
_UNCHANGED: Final = 0
_NOT_A_LIST: Final = 1

_Position = tuple[int, bytes]
_START: Final[_Position] = (0, b"")


def _advance(position: _Position, facts: bytes) -> _Position:
    """A mark hashes the whole history, so one that was lost and has regrown does not match."""
    count, mark = position
    return count + 1, xxhash.xxh3_64_digest(facts, int.from_bytes(mark))


class _Reading(msgspec.Struct, gc=False):
    """The way from a cursor to the end of its conversation, as far as it is read."""

    key: str
    origin: _Position
    position: _Position
    whole: bool
    parts: list[bytes] = []


class RedisStore:
    shared = True

    def __init__(self, url: str, *, retain: float | None = None, accept_loss: bool = False) -> None:
        self._server = Server(url, accept_loss=accept_loss)
        self._client = self._server.client
        self._read = self._client.register_script(scripts.READ)
        self._commit = self._client.register_script(scripts.COMMIT)
        self._retain = retain
        self._unfinished: dict[str, _Reading] = {}

    def read(
        self, revisions: Mapping[str, str | None], cursors: Sequence[Cursor]
    ) -> tuple[dict[str, StoredToolset | Exception | None], list[Page | Exception | None]]:
        readings = [self._resume(cursor) for cursor in cursors]
        keys = [_TOOLSET + name for name in revisions] + [reading.key for reading in readings]
        arguments: list[Any] = [len(revisions), _READ_BYTES]
        arguments += (revision or "" for revision in revisions.values())
        for reading in readings:
            arguments += reading.position
        with self._server.explaining_errors():
            replies: Any = self._read(keys, arguments)
        toolsets: dict[str, StoredToolset | Exception | None] = {
            name: StoredToolset(reply[0].decode(), reply[1]) if all(reply) else None
            for name, reply in zip(revisions, replies, strict=False)
            if reply != _UNCHANGED
        }
        return toolsets, list(map(self._read_on, readings, replies[len(revisions) :]))

    def commit(self, changes: Sequence[Change], sync: bool) -> list[Any]:
        """When the changes reach a disk is the server's `appendfsync`, whatever `sync` is."""
        toolsets: dict[str, int] = {}
        keys = []
        arguments: list[Any] = []
        positions: list[Any] = []
        for change in changes:
            held = change.position or _START
            position, entry = _START if change.erase else held, b""
            if change.facts:
                position = _advance(position, change.facts)
                entry = position[1] + change.facts
            toolset = change.revision and toolsets.setdefault(change.toolset, len(toolsets) + 1)
            keys.append(_CONVERSATION + conversation_key(change.toolset, change.id))
            arguments += (*held, toolset or 0, change.revision or b"", int(change.erase), entry)
            positions.append(None if position == _START else position)
        retain = 0 if self._retain is None else math.ceil(min(self._retain, _AGES) * 1000)
        with self._server.explaining_errors():
            conflicts: Any = self._commit(
                [_TOOLSET + name for name in toolsets] + keys, [len(toolsets), retain, *arguments]
            )
        for index in conflicts:
            positions[index] = Conflict()
        return positions

    def save_toolset(self, name: str, toolset: StoredToolset) -> None:
        with self._server.explaining_errors():
            self._client.hset(
                _TOOLSET + name, mapping={"revision": toolset.revision, "rules": toolset.rules}
            )

    def expired(self, before: int) -> list[tuple[str, str]]:
        return []

    def check(self) -> None:
        with self._server.explaining_errors():
            self._server.vet()
            self._client.set(_PREFIX + "probe", "", xx=True)  # never stored, but refused when full

    def close(self) -> None:
        self._server.close()

    def _resume(self, cursor: Cursor) -> _Reading:
        key = _CONVERSATION + conversation_key(cursor.toolset, cursor.id)
        origin = cursor.position or _START
        begun = self._unfinished.pop(key, None)
        if begun and begun.origin == origin:
            return begun
        return _Reading(key, origin, origin, whole=origin == _START)

    def _read_on(self, reading: _Reading, reply: Any) -> Page | Exception | None:
        if reply == _NOT_A_LIST:
            return self._damaged(reading)
        if reply != _UNCHANGED:
            length, start, entries = reply
            if start != reading.position[0]:
                reading = _Reading(reading.key, reading.origin, _START, whole=True)
            for entry in entries:
                facts = entry[_MARK_BYTES:]
                reading.position = _advance(reading.position, facts)
                if reading.position[1] != entry[:_MARK_BYTES]:
                    return self._damaged(reading)
                reading.parts.append(facts)
            if reading.position[0] < length:
                self._unfinished[reading.key] = reading
                return None
        position = None if reading.position == _START else reading.position
        return Page(position, b"".join(reading.parts), reading.whole)

    def _damaged(self, reading: _Reading) -> DataLoss:
        return DataLoss(
            f"{self._server.name} holds a damaged conversation: "
            f"restore the key {reading.key!r}, or remove it to forget that history"
        )
