"""The events that wait for one receiver, as items in order of time.

An event is erased only once its receiver has dealt with it, so a kill cannot lose it.
"""

from collections.abc import Iterable
from typing import Final

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from toollatch.core.items import Announcement
from toollatch.engine._engine import Storage
from toollatch.store.base import Change, Conflict, Cursor, Kind, Order, Page, Scan

CLAIM_SECONDS = 30
MOST_QUEUED = 10_000
_A_PAGE: Final = 100


class Event(msgspec.Struct):
    id: str
    time: int
    data: Announcement
    claimed_until: int = 0

    @classmethod
    def of(cls, time: int, data: Announcement, source: str) -> "Event":
        digest = xxh3_64_hexdigest(msgspec.json.encode((source, data)))
        return cls(f"{time:014x}{digest}", time, data)


class EventQueue:
    """The storage must be entered for each method but `change`."""

    def __init__(self, storage: Storage, toolset: str, receiver: str) -> None:
        self._storage, self._toolset, self._prefix = storage, toolset, f"event:{receiver}:"

    def change(self, id: str, event: Event | None, read_at: object = None) -> Change:
        """Stores the event or, with None, erases it."""
        facts, now = msgspec.json.encode(event) if event else b"", self._storage.time.now()
        item = self._toolset, self._prefix + id, read_at
        return Change(*item, None, True, facts, now, Kind.ITEM, together=True)

    def take(self, most: int | None = None) -> list[Event]:
        """Claims those of the oldest events that nobody else has, and first the untried."""
        found, now = self._read(self._oldest(_A_PAGE)), self._storage.time.now()
        until = now + CLAIM_SECONDS * 1_000_000
        # A claim that ends much later is a wrong clock's.
        free = [pair for pair in found if not now < pair[1].claimed_until <= 2 * until - now]
        taken = sorted(free, key=lambda pair: pair[1].claimed_until)[:most]
        claims = [self.change(one.id, replace(one, claimed_until=until), at) for at, one in taken]
        return [event for _, event in taken] if self._commit(claims) else []

    def erase(self, ids: Iterable[str]) -> None:
        self._commit([self.change(id, None) for id in set(ids)])

    def clear(self) -> None:
        while ids := self._oldest(MOST_QUEUED):
            self.erase(ids)

    def trim(self) -> bool:
        """Replaces the oldest events of too long a queue with one that counts them, and says so."""
        if len(ids := self._oldest(2 * MOST_QUEUED)) <= MOST_QUEUED:
            return False
        if old := self._read(ids[: 1 - MOST_QUEUED]):
            count = sum(event.data.get("lost", 1) for _, event in old)
            lost = Event.of(old[0][1].time, {"type": "events.lost", "lost": count}, old[-1][1].id)
            erased = [self.change(event.id, None, position) for position, event in old]
            self._commit([*erased, self.change(lost.id, lost)])
        return True

    def _oldest(self, most: int) -> list[str]:
        scan = Scan(self._toolset, Order.ID, most, "", self._prefix, Kind.ITEM)
        return [hit.id.removeprefix(self._prefix) for hit in self._storage.store.scan(scan)[0]]

    def _read(self, ids: list[str]) -> list[tuple[object, Event]]:
        """Each that is still there, after its position. One that is damaged counts as lost."""
        cursors = [Cursor(self._toolset, self._prefix + id, None, Kind.ITEM) for id in ids]
        found: list[tuple[object, Event]] = []
        for id, page in zip(ids, self._storage.pages(cursors) if ids else [], strict=True):
            if not isinstance(page, Page):
                lost = Event(id, int(id[:14], 16), {"type": "events.lost", "lost": 1})
                found.append((None, lost))
            elif page.facts:
                found.append((page.position, msgspec.json.decode(page.facts, type=Event)))
        return found

    def _commit(self, changes: list[Change]) -> bool:
        """False if another process changed one of them first."""
        return not (changes and isinstance(self._storage.commit(changes, False)[0], Conflict))
