"""Goes through a toolset's record, a page of entries at a time."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Final

import msgspec

from toollatch.core._core import Inspect
from toollatch.core.history.notes import Deleted
from toollatch.core.operations.record import Event, RecordPage, RunRecord
from toollatch.engine.engine import Engine
from toollatch.errors import DataLoss, InvalidArgument, LatchError
from toollatch.store.base import Kind, Order, Scan
from toollatch_sidecar.service.record.counts import read_counts, scan_counts
from toollatch_sidecar.service.record.filters import Filter
from toollatch_sidecar.service.record.messages import Found
from toollatch_sidecar.service.record.steps import STEP, Pace

_MOST_SCANNED: Final = 64  # ids at a time: the store is held meanwhile, and a token may hold them
_MOST_READ: Final = 200  # entries of one conversation in one step
_MOST_BYTES: Final = 2 << 20  # in a page: most gRPC clients drop a reply of twice that
_MOST_PASSES: Final = 8  # so that a search ends, however fast agents write
_MOST_REMEMBERED: Final = 10_000  # conversations in a token, which must fit on a command line
_LATE: Final = 1_000_000  # microseconds by which another sidecar's commit may follow its time

_Index = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]


@dataclass
class SearchPage:
    found: list[Found] = field(default_factory=list)
    damaged: dict[str, str] = field(default_factory=dict)  # why, by id
    conversations: int = 0  # read to their ends
    next_token: str = ""


class _Cursor(msgspec.Struct, array_like=True):
    """What a page token holds. It lists the ids still to read, as a new scan might give others."""

    order: Order
    kind: Kind = Kind.CONVERSATION
    scan: str | None = ""  # the token of the next scan; None after the last
    ids: Annotated[list[str], msgspec.Meta(max_length=_MOST_SCANNED)] = []
    start: _Index = 0  # within the first of them
    # A write moves a conversation to the front of `Order.LATEST`, which a pass has left behind. So
    # each pass is followed by one over what was written meanwhile.
    passes_left: Annotated[int, msgspec.Meta(ge=0, le=_MOST_PASSES)] = 0
    newest: int = 0  # the latest write that any pass has met
    passed: int = 0  # the latest write that the earlier passes met
    given: Annotated[set[bytes], msgspec.Meta(max_length=_MOST_REMEMBERED)] = set()  # ids' digests


def search(
    engine: Engine, toolset: str, wanted: Filter, size: int, token: str, by_id: bool
) -> SearchPage:
    order = Order.OPEN if wanted.doubtful_only or wanted.pending else Order.LATEST
    order = Order.ID if by_id else order
    passes = _MOST_PASSES if order == Order.LATEST else 1
    return Walk(engine, toolset, wanted, order, token, passes).page(size, Pace())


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
            self._cursor = _cursor_in(token, order)
        elif wanted.conversation:
            self._cursor = _Cursor(order, scan=None, ids=[wanted.conversation])
        else:
            self._cursor = _Cursor(order, passes_left=passes - 1)
        self._results = SearchPage()
        self._bytes_left = _MOST_BYTES
        begins_one = wanted.conversation and not token and not wanted.runs_only
        if begins_one and (when := engine.deleted_at(toolset, wanted.conversation)):
            self._take(wanted.conversation, [Event(when, Deleted())], 1)

    def page(self, size: int, pace: Pace) -> SearchPage:
        cursor, results = self._cursor, self._results
        while True:
            if not cursor.ids and cursor.scan is not None:
                self._scan(size)
                pace.give_way()
            if cursor.ids:
                read = self._read_counts if cursor.kind == Kind.COUNT else self._read_conversations
                read(size)
            if not cursor.ids and cursor.scan is None and not self._turn_to_counts():
                return results
            if self._is_full(size) or pace.spent:
                token = base64.urlsafe_b64encode(msgspec.msgpack.encode(cursor))
                results.next_token = token.decode()
                return results
            pace.give_way()

    def _scan(self, size: int) -> None:
        """Takes about as many ids as will fill the page, going by its yield so far."""
        cursor, results = self._cursor, self._results
        lacking = size - len(results.found)
        likely = lacking * (results.conversations + 1) // (len(results.found) + 1)
        limit = _MOST_SCANNED if cursor.passed else max(1, min(likely, _MOST_SCANNED))
        if cursor.kind == Kind.COUNT:
            cursor.ids, token = scan_counts(self._engine, self._toolset, limit, cursor.scan or "")
            cursor.scan = token or None
        else:
            self._scan_conversations(limit)

    def _scan_conversations(self, limit: int) -> None:
        cursor = self._cursor
        heads, token = self._engine.scan(
            Scan(self._toolset, cursor.order, limit, cursor.scan or "")
        )
        since = max(self._written_since, cursor.passed - _LATE)
        ids = [head.id for head in heads if head.time >= since]
        if cursor.order == Order.LATEST and len(ids) < len(heads):
            token = ""
        cursor.ids = [id for id in ids if _digest(id) not in cursor.given]
        cursor.newest = max([cursor.newest, *(head.time for head in heads)])
        may_have_missed = cursor.scan and cursor.newest > cursor.passed  # one scan misses nothing
        if not token and may_have_missed and cursor.passes_left:
            cursor.scan, cursor.passed = "", cursor.newest
            cursor.passes_left -= 1
        else:
            cursor.scan = token or None

    def _turn_to_counts(self) -> bool:
        cursor = self._cursor
        if cursor.order != Order.ID or cursor.kind == Kind.COUNT or self._wanted.conversation:
            return False
        cursor.kind, cursor.scan = Kind.COUNT, ""
        return True

    def _read_conversations(self, size: int) -> None:
        cursor = self._cursor
        ids = cursor.ids[: 1 if cursor.start else STEP]
        pages = inspect_all(self._engine, [self._inspect(id, _MOST_READ) for id in ids])
        for id, page in zip(ids, pages, strict=True):
            if isinstance(page, DataLoss):
                self._results.damaged[id] = str(page)
            elif not self._take_page(id, page, size):
                return
            del cursor.ids[0]
            cursor.start = 0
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
        self._cursor.start = page.next_start
        return not page.next_start

    def _remember(self, id: str) -> None:
        """A write may move a conversation to where the search meets it again."""
        cursor = self._cursor
        if cursor.order != Order.ID and len(cursor.given) < _MOST_REMEMBERED:
            cursor.given.add(_digest(id))

    def _inspect(self, id: str, limit: int) -> Inspect:
        return Inspect(self._toolset, id, self._cursor.start, limit, self._wanted.doubtful_only)

    def _read_counts(self, size: int) -> None:
        cursor = self._cursor
        ids = cursor.ids[:STEP]
        all_frees = read_counts(self._engine, self._toolset, ids, lambda count: count.frees)
        for id, frees in zip(ids, all_frees, strict=True):
            if isinstance(frees, DataLoss):
                self._results.damaged[id] = str(frees)
            else:
                cursor.start += self._take(
                    "", [Event(*free) for free in frees[cursor.start :]], size
                )
                if cursor.start < len(frees):
                    return
            del cursor.ids[0]
            cursor.start = 0

    def _take(self, id: str, entries: Sequence[RunRecord | Event], size: int) -> int:
        """Adds those that are wanted, until the page is full. Gives how many it has dealt with."""
        for taken, entry in enumerate(entries):
            if self._wanted.matches(entry):
                if self._is_full(size):
                    return taken
                self._results.found.append(Found(id, entry))
                self._bytes_left -= len(id.encode()) + len(msgspec.json.encode(entry))
        return len(entries)

    def _is_full(self, size: int) -> bool:
        return len(self._results.found) >= size or self._bytes_left <= 0


def _digest(id: str) -> bytes:
    return hashlib.blake2b(id.encode(), digest_size=6).digest()


def _cursor_in(token: str, order: Order) -> _Cursor:
    try:
        cursor = msgspec.msgpack.decode(base64.urlsafe_b64decode(token), type=_Cursor)
    except (ValueError, msgspec.DecodeError):
        cursor = None
    if cursor is None or cursor.order != order:
        raise InvalidArgument("the page token is not from this search: start again without it")
    return cursor
