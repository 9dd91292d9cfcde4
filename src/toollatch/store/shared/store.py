"""The `Store` operations, as far as they are the same on every server."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, Final

import msgspec

from toollatch.errors import DataLoss, FailedPrecondition
from toollatch.store import base
from toollatch.store.base import Change, Cursor, Found, Kind, Order, Page, Scan, ScanHit, Store
from toollatch.store.shared.history import START, Excerpt, Reading, entry_for
from toollatch.store.shared.server import StoreServer
from toollatch.store.shared.turns import Turns

READ_BYTES: Final = 256 << 10  # of one subject in one round
SWEEP: Final = 256  # conversations that one call of `expired` removes
_LONGEST_RETAIN: Final = 1e11  # seconds; more would overflow a server's numbers

# Of a subject in the order of a scan: the time that it is sorted by, and its id.
ScanPlace = tuple[Annotated[int, msgspec.Meta(ge=-(1 << 62), le=1 << 62)], str]
# The server's time; each changed toolset's number, revision and rules; changed subjects by number.
Fetched = tuple[int, list[tuple[int, bytes, bytes | None]], Mapping[int, Excerpt]]


class SharedStore(Store, ABC):
    """A server compares positions and appends bytes. No rule is judged there."""

    shared = True
    server_class: Callable[[str, bool, bool], StoreServer[Any]]

    def __init__(
        self, url: str, retain: float | None, accept_loss: bool, trust_server_settings: bool
    ) -> None:
        self._server = self.server_class(url, accept_loss, trust_server_settings)
        self._retain_ms = 0 if retain is None else math.ceil(min(retain, _LONGEST_RETAIN) * 1000)
        self._turns = Turns()
        self._unfinished: dict[tuple[str, Kind, str], Reading] = {}
        self._server.check(unfit=FailedPrecondition)
        self._upgrade()
        self.read({}, [])  # sets the clock

    def read(self, revisions: Mapping[str, str | None], cursors: Sequence[Cursor]) -> Found:
        readings = list(map(self._resume, cursors))
        self.now, changed, excerpts = self._fetch(revisions, readings)
        names = list(revisions)
        toolsets: dict[str, Any] = {
            names[number]: None if rules is None else base.StoredToolset(revision.decode(), rules)
            for number, revision, rules in changed
        }
        return toolsets, [
            self._read_on(reading, excerpts[number]) if number in excerpts else reading.page()
            for number, reading in enumerate(readings)
        ]

    def commit(
        self, changes: Sequence[Change], sync: bool, conditions: Sequence[Cursor] = ()
    ) -> list[Any]:
        """The server's settings make every commit durable, whatever `sync` is."""
        if not changes:
            return []
        entries, reached = zip(*map(entry_for, changes), strict=True)
        race, left_out = self._append(changes, entries, conditions)
        if any(change.together for change in changes):
            self._turns.note(race, self.now)
        positions: list[Any] = list(reached)
        for number in left_out:
            positions[number] = base.Conflict()
        return positions

    def scan(self, scan: Scan) -> tuple[list[ScanHit], str]:
        prefix = scan.prefix if scan.order == Order.ID else ""
        after = scan.place(ScanPlace, lambda at: at[1].startswith(prefix)) if scan.token else None
        found = self._list(scan, after, scan.limit + 1)
        page = found[: scan.limit]
        token = scan.token_for(page[-1][:2]) if page and len(found) > len(page) else ""
        return [ScanHit(id, time) for _, id, time in page], token

    def check(self) -> None:
        self._server.check()

    def close(self) -> None:
        self._server.close()

    def _resume(self, cursor: Cursor) -> Reading:
        if self._unfinished:
            begun = self._unfinished.pop((cursor.toolset, cursor.kind, cursor.id), None)
            if begun and begun.cursor.position == cursor.position:
                return begun
        return Reading(cursor, cursor.position or START, cursor.position is None)

    def _read_on(self, reading: Reading, excerpt: Excerpt) -> Page | Exception | None:
        cursor = reading.cursor
        if not reading.take(excerpt):
            return DataLoss(
                f"{self._server.name} holds a damaged {Kind(cursor.kind).name.lower()}: "
                f"restore {self._locate(cursor)}, or remove it to forget that history"
            )
        if reading.position[0] < excerpt.total:
            self._unfinished[cursor.toolset, cursor.kind, cursor.id] = reading
            return None
        return reading.page()

    @abstractmethod
    def _upgrade(self) -> None:
        """Converts what an earlier format stored, if there is any."""

    @abstractmethod
    def _fetch(self, revisions: Mapping[str, str | None], readings: Sequence[Reading]) -> Fetched:
        """A toolset that is no longer stored has None for its rules."""

    @abstractmethod
    def _append(
        self, changes: Sequence[Change], entries: Sequence[bytes], conditions: Sequence[Cursor]
    ) -> tuple[int, Iterable[int]]:
        """Gives a `Race`, and the numbers of the changes that were left out."""

    @abstractmethod
    def _list(self, scan: Scan, after: ScanPlace | None, limit: int) -> list[tuple[int, str, int]]:
        """The next subjects: the rank, the id and the time of the last change of each."""

    @abstractmethod
    def _locate(self, cursor: Cursor) -> str:
        """Where an operator finds this subject."""
