"""Goes through a toolset's record, a page of entries at a time."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Final, NamedTuple

import msgspec

from toollatch.core._core import Inspect
from toollatch.core.history.notes import Deleted
from toollatch.core.operations.record import Event, RecordPage, RunRecord
from toollatch.engine.engine import Engine
from toollatch.errors import DataLoss, InvalidArgument, LatchError
from toollatch.store.base import Kind, Order, Scan
from toollatch_sidecar.service.record.counts import read_counts, scan_counts
from toollatch_sidecar.service.record.filters import Filter
from toollatch_sidecar.service.record.steps import STEP, Pace

_MOST_SCANNED: Final = 64  # ids at a time: the store is held meanwhile, and a token may hold them
_MOST_READ: Final = 200  # entries of one conversation in one step
_MOST_BYTES: Final = 2 << 20  # in a page: most gRPC clients drop a reply of twice that
_MOST_PASSES: Final = 8  # so that a search ends, however fast agents write
_MOST_REMEMBERED: Final = 10_000  # conversations in a token, which must fit on a command line
_LATE: Final = 1_000_000  # microseconds by which another sidecar's commit may follow its time

_Index = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]


class Found(NamedTuple):
    conversation: str
    entry: RunRecord | Event


@dataclass
class Results:
    found: list[Found] = field(default_factory=list)
    damaged: dict[str, str] = field(default_factory=dict)  # why, by id
    conversations: int = 0  # read to their ends
    next_token: str = ""


class _Place(msgspec.Struct, array_like=True):
    """What a page token holds. It names the ids in hand: to scan again might give others."""

    order: Order
    kind: Kind = Kind.CONVERSATION
    scan: str | None = ""  # the token of the next scan; None after the last
    ids: Annotated[list[str], msgspec.Meta(max_length=_MOST_SCANNED)] = []
    start: _Index = 0  # within the first of them
    # A write moves a conversation to the front of `Order.LATEST`, which a pass has left behind. So
    # each pass is followed by one over what was written meanwhile.
    passes_left: Annotated[int, msgspec.Meta(ge=0, le=_MOST_PASSES)] = 0
    newest: int = 0  # the latest write that any pass has met
    passed: int = 0  # and that the earlier passes met
    given: Annotated[set[bytes], msgspec.Meta(max_length=_MOST_REMEMBERED)] = set()  # ids' digests


def search(engine: Engine, toolset: str, wanted: Filter, size: int, token: str) -> Results:
    order = Order.OPEN if wanted.doubtful_only or wanted.pending else Order.LATEST
    passes = _MOST_PASSES if order == Order.LATEST else 1
    return Walk(engine, toolset, wanted, order, token, passes).page(size, Pace())


def export(engine: Engine, toolset: str, wanted: Filter, size: int, token: str) -> Results:
    return Walk(engine, toolset, wanted, Order.ID, token).page(size, Pace())


def inspect_all(engine: Engine, requests: list[Inspect]) -> list[RecordPage | DataLoss]:
    """One damaged conversation must not hide the others."""
    pages = engine.execute_all(requests)
    for page in pages:
        if isinstance(page, LatchError) and not isinstance(page, DataLoss):
            raise page
    return pages


class Walk:
    """Gives one page. In the order of ids, it goes on to the toolset's counts."""

    def __init__(
        self,
        engine: Engine,
        toolset: str,
        wanted: Filter,
        order: Order,
        token: str = "",
        passes: int = 1,
    ) -> None:
        self._engine, self._toolset, self._wanted = engine, toolset, wanted
        # A lease ends with no write, so a conversation has entries up to that long after its last.
        self._written_since = wanted.since - round(engine.describe(toolset).lease * 1e6)
        if token:
            self._place = _place_in(token, order)
        elif wanted.conversation:
            self._place = _Place(order, scan=None, ids=[wanted.conversation])
        else:
            self._place = _Place(order, passes_left=passes - 1)
        self._results = Results()
        self._room = _MOST_BYTES
        begins_one = wanted.conversation and not token and not wanted.runs_only
        if begins_one and (when := engine.deleted_at(toolset, wanted.conversation)):
            self._take(wanted.conversation, [Event(when, Deleted())], 1)

    def page(self, size: int, pace: Pace) -> Results:
        place, results = self._place, self._results
        while True:
            if not place.ids and place.scan is not None:
                self._scan(size)
                pace.give_way()
            if place.ids:
                read = self._read_counts if place.kind == Kind.COUNT else self._read_conversations
                read(size)
            if not place.ids and place.scan is None and not self._turn_to_counts():
                return results
            if self._is_full(size) or pace.spent:
                results.next_token = base64.urlsafe_b64encode(
                    msgspec.msgpack.encode(place)
                ).decode()
                return results
            pace.give_way()

    def _scan(self, size: int) -> None:
        """Takes about as many ids as will fill the page, going by its yield so far."""
        place, results = self._place, self._results
        lacking = size - len(results.found)
        likely = lacking * (results.conversations + 1) // (len(results.found) + 1)
        limit = _MOST_SCANNED if place.passed else max(1, min(likely, _MOST_SCANNED))
        if place.kind == Kind.COUNT:
            place.ids, token = scan_counts(self._engine, self._toolset, limit, place.scan or "")
            place.scan = token or None
        else:
            self._scan_conversations(limit)

    def _scan_conversations(self, limit: int) -> None:
        place = self._place
        heads, token = self._engine.scan(Scan(self._toolset, place.order, limit, place.scan or ""))
        since = max(self._written_since, place.passed - _LATE)
        ids = [head.id for head in heads if head.time >= since]
        if place.order == Order.LATEST and len(ids) < len(heads):
            token = ""
        place.ids = [id for id in ids if _digest(id) not in place.given]
        place.newest = max([place.newest, *(head.time for head in heads)])
        may_have_missed = place.scan and place.newest > place.passed  # one scan misses nothing
        if not token and may_have_missed and place.passes_left:
            place.scan, place.passed = "", place.newest
            place.passes_left -= 1
        else:
            place.scan = token or None

    def _turn_to_counts(self) -> bool:
        place = self._place
        if place.order != Order.ID or place.kind == Kind.COUNT or self._wanted.conversation:
            return False
        place.kind, place.scan = Kind.COUNT, ""
        return True

    def _read_conversations(self, size: int) -> None:
        place = self._place
        ids = place.ids[: 1 if place.start else STEP]
        pages = inspect_all(self._engine, [self._inspect(id, _MOST_READ) for id in ids])
        for id, page in zip(ids, pages, strict=True):
            if isinstance(page, DataLoss):
                self._results.damaged[id] = str(page)
            elif not self._take_page(id, page, size):
                return
            del place.ids[0]
            place.start = 0
            self._results.conversations += 1
            if self._is_full(size):
                return

    def _take_page(self, id: str, page: RecordPage, size: int) -> bool:
        """Moves past what it takes. Says whether that is the conversation's end."""
        before = len(self._results.found)
        taken = self._take(id, page.entries, size)
        if taken < len(page.entries):  # only the engine knows where the next entry stands
            first, page = page, self._engine.execute(self._inspect(id, taken))
            if self._wanted.doubtful_only and page.entries != first.entries[:taken]:
                del self._results.found[before:]  # one was settled meanwhile, so read them again
                return False
        if len(self._results.found) > before:
            self._remember(id)
        self._place.start = page.next_start
        return not page.next_start

    def _remember(self, id: str) -> None:
        """A write may move a conversation to where the search meets it again."""
        place = self._place
        if place.order != Order.ID and len(place.given) < _MOST_REMEMBERED:
            place.given.add(_digest(id))

    def _inspect(self, id: str, limit: int) -> Inspect:
        return Inspect(self._toolset, id, self._place.start, limit, self._wanted.doubtful_only)

    def _read_counts(self, size: int) -> None:
        place = self._place
        ids = place.ids[:STEP]
        all_frees = read_counts(self._engine, self._toolset, ids, lambda count: count.frees)
        for id, frees in zip(ids, all_frees, strict=True):
            if isinstance(frees, DataLoss):
                self._results.damaged[id] = str(frees)
            else:
                place.start += self._take("", [Event(*free) for free in frees[place.start :]], size)
                if place.start < len(frees):
                    return
            del place.ids[0]
            place.start = 0

    def _take(self, id: str, entries: Sequence[RunRecord | Event], size: int) -> int:
        """Adds those that are wanted, until the page is full. Gives how many it has dealt with."""
        for taken, entry in enumerate(entries):
            if self._wanted.matches(entry):
                if self._is_full(size):
                    return taken
                self._results.found.append(Found(id, entry))
                self._room -= len(id.encode()) + len(msgspec.json.encode(entry))
        return len(entries)

    def _is_full(self, size: int) -> bool:
        return len(self._results.found) >= size or self._room <= 0


def _digest(id: str) -> bytes:
    return hashlib.blake2b(id.encode(), digest_size=6).digest()


def _place_in(token: str, order: Order) -> _Place:
    try:
        place = msgspec.msgpack.decode(base64.urlsafe_b64decode(token), type=_Place)
    except (ValueError, msgspec.DecodeError):
        place = None
    if place is None or place.order != order:
        raise InvalidArgument("the page token is not from this search: start again without it")
    return place
