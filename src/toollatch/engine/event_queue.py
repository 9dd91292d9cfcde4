"""Events that wait for their receivers. Each receiver has a queue of items, in order of time.

An item holds the time until which it is claimed, a space, and the event as JSON. It is erased only
once the receiver has dealt with it, so whoever is killed meanwhile, it is delivered again.
"""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Final

import msgspec
from xxhash import xxh3_64_hexdigest

from toollatch.core.items import Announcement
from toollatch.store.base import Change, Conflict, Cursor, Kind, Order, Page, Scan

if TYPE_CHECKING:
    from toollatch.engine._engine import Storage

CLAIM_SECONDS = 30
MOST_QUEUED = 10_000
_MOST_CLAIMED: Final = 100

Event = dict[str, Any]  # an `Announcement`, or an `events.lost` with the number `lost`


class EventQueues:
    """`changes` and `trim` are for a caller that has entered the storage."""

    def __init__(self, storage: "Storage") -> None:
        self._storage = storage
        self._added: Counter[tuple[str, str]] = Counter()
        self._to_trim: set[tuple[str, str]] = set()

    def changes(self, toolset: str, receivers: Iterable[str], event: Announcement) -> list[Change]:
        """Those that queue the event, to be committed together with what caused it."""
        id, changes = _id(event.time, toolset, event.type, event.conversation, event.id), []
        for receiver in receivers:
            if not self._added[toolset, receiver] % (MOST_QUEUED // 10):  # a trim takes a pass
                self._to_trim.add((toolset, receiver))
            self._added[toolset, receiver] += 1
            queued = msgspec.structs.replace(event, id=id)
            changes.append(_put(_cursor(toolset, receiver, id), queued, event.time, together=True))
        return changes

    def take(self, toolset: str, receiver: str, now: int) -> list[Event]:
        """Claims those of the oldest events that nobody else has."""
        events, claims, until = [], [], now + round(CLAIM_SECONDS * 1e6)
        with self._storage:
            ids = self._list(toolset, receiver, _MOST_CLAIMED)
            for cursor, claimed_until, event in self._read(toolset, receiver, ids):
                if not now < claimed_until <= 2 * until - now:  # a later end is from a wrong clock
                    events.append(event)
                    claims.append(_put(cursor, event, now, until))
            positions = self._storage.commit(claims, False) if claims else []
        return [e for e, at in zip(events, positions, strict=True) if not isinstance(at, Conflict)]

    def remove(self, toolset: str, receiver: str, ids: Iterable[str] | None, now: int) -> None:
        """Those events or, for None, all."""
        with self._storage:
            ids = self._list(toolset, receiver, 10 * MOST_QUEUED) if ids is None else set(ids)
            if changes := [_put(_cursor(toolset, receiver, id), None, now) for id in ids]:
                self._storage.commit(changes, False)

    def trim(self, now: int) -> None:
        """Replaces the oldest events of a queue that is too long with one that counts them."""
        while self._to_trim:
            toolset, receiver = self._to_trim.pop()
            ids = self._list(toolset, receiver, 10 * MOST_QUEUED)
            excess = ids[: 1 - MOST_QUEUED] if len(ids) > MOST_QUEUED else []
            if old := self._read(toolset, receiver, excess):
                # Its id is new, lest a receiver take it for one that it has had.
                id = _id(old[0][2]["time"], old[-1][2]["id"])
                lost = _lost(id, sum(event.get("lost", 1) for _, _, event in old))
                changes = [_put(cursor, None, now, together=True) for cursor, _, _ in old]
                changes.append(_put(_cursor(toolset, receiver, id), lost, now, together=True))
                self._storage.commit(changes, False)

    def _list(self, toolset: str, receiver: str, most: int) -> list[str]:
        prefix = _cursor(toolset, receiver, "").id
        scan = Scan(toolset, Order.ID, most, "", prefix, Kind.ITEM)
        hits, _ = self._storage.call(self._storage.store.scan, (scan,))
        return [hit.id.removeprefix(prefix) for hit in hits]

    def _read(self, toolset: str, receiver: str, ids: list[str]) -> list[tuple[Cursor, int, Event]]:
        """Of each that is still there: its place, the end of its claim, and the event."""
        cursors, found = [_cursor(toolset, receiver, id) for id in ids], []
        pages = self._storage.pages(cursors) if cursors else []
        for id, cursor, page in zip(ids, cursors, pages, strict=True):
            if not isinstance(page, Page):  # it is damaged
                found.append((cursor, 0, _lost(id, 1)))
            elif page.facts:
                cursor.position = page.position
                claimed_until, _, event = page.facts.partition(b" ")
                found.append((cursor, int(claimed_until), msgspec.json.decode(event)))
        return found


def _id(time: int, *source: str) -> str:
    return f"{time:014x}{xxh3_64_hexdigest(msgspec.json.encode(source))}"


def _cursor(toolset: str, receiver: str, id: str) -> Cursor:
    return Cursor(toolset, f"event:{receiver}:{id}", None, Kind.ITEM)


def _put(item: Cursor, event: object, now: int, until: int = 0, together: bool = False) -> Change:
    """With no event, it erases the item."""
    facts = b"%d %b" % (until, msgspec.json.encode(event)) if event else b""
    return Change(
        item.toolset, item.id, item.position, None, True, facts, now, item.kind, 0, together
    )


def _lost(id: str, count: int) -> Event:
    return {"type": "events.lost", "id": id, "time": int(id[:14], 16), "lost": count}
