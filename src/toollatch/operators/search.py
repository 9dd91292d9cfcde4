"""Goes through a toolset's conversations, or the entries of its record, a page at a time."""

import hashlib
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Final

import msgspec

from toollatch.core._core import Inspect, SharedCount
from toollatch.core.history.notes import Deleted
from toollatch.core.operations.record import Event, RecordPage, RunRecord
from toollatch.engine.engine import Engine
from toollatch.errors import DataLoss, LatchError
from toollatch.operators.counts import read_counts
from toollatch.operators.filters import Filter
from toollatch.operators.messages import Found, timestamp
from toollatch.operators.steps import STEP, Pace
from toollatch.store.base import Kind, Order, Scan
from toollatch.v1 import operator_pb2 as pb

_MOST_SCANNED: Final = 64  # ids at a time: the store is held meanwhile, and a token may hold them
_MOST_READ: Final = 200  # entries of one conversation in one step
_MOST_DOUBTFUL: Final = 100  # runs that are counted for one listed conversation
_MOST_BYTES: Final = 2 << 20  # in a page: most gRPC clients drop a reply of twice that
_MOST_PASSES: Final = 8  # so that a search ends, however fast agents write
_MOST_REMEMBERED: Final = 10_000  # conversations in a token, which must fit on a command line
_LATE: Final = 1_000_000  # microseconds by which another sidecar's commit may follow its time


class _Cursor(msgspec.Struct, array_like=True):
    """What a page token holds. It lists the ids still to read, as a new scan might give others."""

    kind: Kind = Kind.CONVERSATION
    scan: str | None = ""  # the token of the next scan; None after the last
    ids: Annotated[list[str], msgspec.Meta(max_length=_MOST_SCANNED)] = []
    start: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 0  # within the first of them
    # A write moves a conversation to the front of `Order.LATEST`, which a pass has left behind. So
    # each pass is followed by one over what was written meanwhile.
    passes_left: Annotated[int, msgspec.Meta(ge=0, le=_MOST_PASSES)] = 0
    newest: int = 0  # the latest write that any pass has met
    passed: int = 0  # the latest write that the earlier passes met
    given: Annotated[set[bytes], msgspec.Meta(max_length=_MOST_REMEMBERED)] = set()  # ids' digests


def list_conversations(
    engine: Engine, toolset: str, prefix: str, size: int, token: str
) -> pb.ListConversationsResponse:
    engine.describe(toolset)  # a scan takes an unknown toolset for an empty one
    order = Order.ID if prefix else Order.LATEST
    is_first = not token
    heads, token = engine.scan(Scan(toolset, order, size, token, prefix))
    reply = pb.ListConversationsResponse(next_page_token=token)
    listed = reply.conversations
    for step in Pace().steps(heads):
        firsts = [Inspect(toolset, head.id, limit=1) for head in step]
        doubts = [Inspect(toolset, head.id, 0, _MOST_DOUBTFUL, True) for head in step]
        pages = _inspect_all(engine, firsts + doubts)
        for head, first, page in zip(step, pages, pages[len(step) :], strict=False):
            add = partial(listed.add, id=head.id, changed=timestamp(head.time))
            if isinstance(first, DataLoss) or isinstance(page, DataLoss):
                add(damage=str(first if isinstance(first, DataLoss) else page))
            elif first.entries:  # or it has expired, and is yet to be removed
                add(runs=page.runs, doubtful=len(page.entries), refusals=page.refusals)
    # Only the whole id can find a deleted conversation. It sorts first.
    is_unused = is_first and prefix and not any(one.id == prefix for one in listed)
    if is_unused and (when := engine.deleted_at(toolset, prefix)):
        listed.insert(0, pb.ConversationSummary(id=prefix, changed=timestamp(when), deleted=True))
    return reply


def _inspect_all(engine: Engine, requests: list[Inspect]) -> list[RecordPage | DataLoss]:
    """One damaged conversation must not hide the others."""
    pages = engine.execute_all(requests)
    for page in pages:
        if isinstance(page, LatchError) and not isinstance(page, DataLoss):
            raise page
    return pages


class SearchPage:
    """One page of entries. In the order of ids, it goes on to the toolset's counts."""

    def __init__(
        self,
        engine: Engine,
        toolset: str,
        wanted: Filter,
        order: Order,
        token: str = "",
        once: bool = True,  # or it goes on to what was written meanwhile
    ) -> None:
        self._engine, self._toolset, self._wanted, self._order = engine, toolset, wanted, order
        # A lease ends with no write, so a conversation has entries up to that long after its last.
        self._written_since = wanted.since - round(engine.describe(toolset).lease * 1e6)
        if token:
            self._cursor: _Cursor = Scan(toolset, order, 0, token).place(_Cursor, bool)
        elif wanted.conversation:
            self._cursor = _Cursor(scan=None, ids=[wanted.conversation])
        else:
            self._cursor = _Cursor(passes_left=0 if once else _MOST_PASSES - 1)
        self.found: list[Found] = []
        self.damaged: dict[str, str] = {}  # why, by id
        self.conversations = 0  # read to their ends
        self.next_token = ""
        self._bytes_left = _MOST_BYTES
        begins_one = wanted.conversation and not token and not wanted.runs_only
        if begins_one and (when := engine.deleted_at(toolset, wanted.conversation)):
            self._take(wanted.conversation, Event(when, Deleted()), 1)

    def fill(self, size: int, pace: Pace) -> None:
        cursor = self._cursor
        while True:
            if not cursor.ids and cursor.scan is not None:
                self._scan(size)
                pace.give_way()
            self._step(size)
            if not cursor.ids and cursor.scan is None and not self._turn_to_counts():
                return
            if self._is_full(size) or pace.spent:
                self.next_token = Scan(self._toolset, self._order, 0).token_for(cursor)
                return
            pace.give_way()

    def _scan(self, size: int) -> None:
        """Takes about as many ids as will fill the page, going by its yield so far."""
        cursor = self._cursor
        lacking = size - len(self.found)
        likely = lacking * (self.conversations + 1) // (len(self.found) + 1)
        limit = _MOST_SCANNED if cursor.passed else max(1, min(likely, _MOST_SCANNED))
        scan = Scan(self._toolset, self._order, limit, cursor.scan or "", kind=cursor.kind)
        heads, token = self._engine.scan(scan)
        since = max(self._written_since, cursor.passed - _LATE)
        ids = [head.id for head in heads if head.time >= since or cursor.kind == Kind.COUNT]
        if self._order == Order.LATEST and len(ids) < len(heads):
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
        if self._order != Order.ID or cursor.kind == Kind.COUNT or self._wanted.conversation:
            return False
        cursor.kind, cursor.scan = Kind.COUNT, ""
        return True

    def _step(self, size: int) -> None:
        """Reads the first few of the cursor's ids, and moves it past what the page has room for."""
        cursor = self._cursor
        ids = cursor.ids[: 1 if cursor.start else STEP]
        for id, page in zip(ids, self._read(ids), strict=True):
            if isinstance(page, DataLoss):
                self.damaged[id] = str(page)
            else:
                for place, entry in zip(page.places, page.entries, strict=True):
                    if not self._take("" if cursor.kind == Kind.COUNT else id, entry, size):
                        cursor.start = place
                        return
                if page.next_start:
                    cursor.start = page.next_start
                    return
            del cursor.ids[0]
            cursor.start = 0
            self.conversations += 1
            if self._is_full(size):
                return

    def _read(self, ids: list[str]) -> Sequence[RecordPage | DataLoss]:
        start, doubtful_only = self._cursor.start, self._wanted.doubtful_only
        if self._cursor.kind == Kind.COUNT:
            return read_counts(self._engine, self._toolset, ids, lambda one: _frees(one, start))
        requests = [Inspect(self._toolset, id, start, _MOST_READ, doubtful_only) for id in ids]
        return _inspect_all(self._engine, requests)

    def _take(self, id: str, entry: RunRecord | Event, size: int) -> bool:
        """Adds it, if it is wanted. False if the page is too full for that."""
        if not self._wanted.matches(entry):
            return True
        if self._is_full(size):
            return False
        self.found.append(Found(id, entry))
        self._bytes_left -= len(id.encode()) + len(msgspec.json.encode(entry))
        # A write may move a conversation to where the search meets it again.
        if self._order != Order.ID and len(self._cursor.given) < _MOST_REMEMBERED:
            self._cursor.given.add(_digest(id))
        return True

    def _is_full(self, size: int) -> bool:
        return len(self.found) >= size or self._bytes_left <= 0


def _frees(count: SharedCount, start: int) -> RecordPage:
    events = tuple(Event(*free) for free in count.frees[start:])
    return RecordPage(events, list(range(start, len(count.frees))), 0, runs=0, refusals=0)


def _digest(id: str) -> bytes:
    return hashlib.blake2b(id.encode(), digest_size=6).digest()
