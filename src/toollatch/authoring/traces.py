"""Reads recorded conversations, and holds few of them at a time. No error quotes a record."""

import math
from bisect import insort
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from typing import IO

from toollatch.authoring.json_records import JsonRecord, read_records
from toollatch.authoring.recordings import NoRecording, RecordReader
from toollatch.authoring.span_turns import Placed, add_spans
from toollatch.authoring.turns import Place, Trace, TraceBuilder, TraceError, Turn
from toollatch.errors import InvalidArgument
from toollatch.formats.events import Entry, Fork
from toollatch.formats.spans import Span

MAX_OPEN_CONVERSATIONS = 1000  # in a log whose entries are interleaved


def read_traces(
    files: Iterable[tuple[str, IO[bytes]]],
    on_read: Callable[[Place], None] = lambda place: None,
    on_no_recording: Callable[[str], bool] = lambda name: False,
) -> Iterator[Trace]:
    """Takes each file with its name. A session's entries, or a trace's spans, may be in several.

    A file whose first record is of no known form is passed over if `on_no_recording` agrees.
    """
    reader = _TraceReader(on_read)
    for name, file in files:
        try:
            yield from reader.read_file(name, read_records(file), on_no_recording)
        except InvalidArgument as error:
            raise TraceError(f"{name}: {error}") from None
    yield from reader.close(lambda log: True)


class _OpenTrace(TraceBuilder):
    """A conversation that may yet go on."""

    def __init__(self, id: str, spans: Iterable[Placed] = ()) -> None:
        super().__init__(Trace(id))
        self.spans = list(spans)
        self.entry_ids: set[str] = set()
        self.fork: tuple[Fork, Place] | None = None

    def finish(self) -> Trace:
        if self.spans:
            add_spans(self, self.spans)
        return super().finish()


class _TraceReader:
    """Gathers conversations. One in an array ends with it; one in a log may span all the files."""

    def __init__(self, on_read: Callable[[Place], None]) -> None:
        self._on_read = on_read
        self._open: OrderedDict[str, _OpenTrace] = OrderedDict()  # the least recent first
        self._evicted: set[int] = set()
        self._latest = ""
        self._conversations: dict[str, str] = {}  # by the id of a span's trace

    def read_file(
        self, name: str, records: Iterable[JsonRecord], may_pass: Callable[[str], bool]
    ) -> Iterator[Trace]:
        reader, listed = RecordReader(), False
        for number, record in enumerate(records):
            if record.item == 1 or (listed and not record.item):  # an array starts, or has ended
                yield from self.close(_is_in_order)
            listed = bool(record.item)
            self._on_read(place := Place(name, record.line))
            try:
                yield from self._add(reader.read(record.value, place, listed), place)
            except RecursionError:
                raise InvalidArgument(f"{record.place}: it is nested too deeply") from None
            except InvalidArgument as error:
                if isinstance(error, NoRecording) and not number and may_pass(name):
                    return
                raise InvalidArgument(f"{record.place}: {error}") from None
        yield from self.close(_is_in_order if listed else lambda log: not log.trace.id)

    def close(self, ends: Callable[[_OpenTrace], bool]) -> Iterator[Trace]:
        """The earliest first, since they share the toolset's counts."""
        logs = {id: self._open.pop(id) for id, log in list(self._open.items()) if ends(log)}
        traces = {id: log.finish() for id, log in logs.items()}
        for id, log in logs.items():
            if log.fork:
                _join_fork(traces[id], traces.get(log.fork[0].parent), *log.fork)
        self._latest = ""
        for id in sorted(traces, key=lambda id: (traces[id].is_fork, traces[id].start or 0)):
            yield from _with_forks(id, traces)

    def _add(self, found: Trace | list[Entry] | list[Span], place: Place) -> Iterator[Trace]:
        if isinstance(found, Trace):
            yield found
            return
        loose = []  # spans with no id that could tie them to another record's
        for piece in found:
            if isinstance(piece, Entry):
                self._add_entry(piece, place)
            elif piece.trace or piece.conversation:
                self._add_span(piece, place)
            else:
                loose.append((piece, place))
        if loose:
            yield _OpenTrace("", loose).finish()
        while len(self._open) > MAX_OPEN_CONVERSATIONS:
            id, log = self._open.popitem(last=False)
            self._evicted.add(hash(id))
            yield log.finish()

    def _add_entry(self, entry: Entry, place: Place) -> None:
        id = self._latest if entry.conversation is None else entry.conversation
        # The first entries of a log may not name their conversation.
        log = self._log(id, formerly=None if self._latest else "")
        self._latest = id
        log.trace.timed |= entry.timed
        if entry.fork:
            log.fork = entry.fork, place
        if entry.events and entry.id not in log.entry_ids:
            log.add(entry.events, place)
            if entry.id:
                log.entry_ids.add(entry.id)

    def _add_span(self, span: Span, place: Place) -> None:
        """Often only some of a trace's spans name its conversation."""
        if span.conversation and span.trace:
            self._conversations.setdefault(span.trace, span.conversation)
        id = self._conversations.get(span.trace) or span.conversation or span.trace
        if not span.is_empty or id in self._open or span.trace in self._open:
            self._log(id, formerly=span.trace or None).spans.append((span, place))

    def _log(self, id: str, formerly: str | None) -> _OpenTrace:
        """`formerly` is the id that it was kept under, before its own was known."""
        if id and hash(id) in self._evicted:
            raise InvalidArgument(
                f"its conversation goes on after {MAX_OPEN_CONVERSATIONS:,} others; sort the "
                "log by conversation"
            )
        if formerly is not None and formerly != id and formerly in self._open:
            if id not in self._open:
                self._open[id] = self._open.pop(formerly)
                self._open[id].trace.id = id
            elif not self._open[formerly].trace.turns:
                self._open[id].spans += self._open.pop(formerly).spans
        if id not in self._open:
            self._open[id] = _OpenTrace(id)
        self._open.move_to_end(id)
        return self._open[id]


def _is_in_order(log: _OpenTrace) -> bool:
    return not (log.spans or log.trace.timed)


def _join_fork(trace: Trace, parent: Trace | None, fork: Fork, place: Place) -> None:
    """A fork starts with its parent's history, and the calls that it copied were judged there."""
    if parent is None:
        if not fork.copied_until:
            trace.notices.append(("a forked session lacks its history: give its parent too", place))
        return
    trace.turns = [turn for turn in trace.turns if turn.made > fork.copied_until]
    trace.is_fork = True
    insort(parent.turns, Turn([], trace.start, fork=trace.id), key=lambda t: t.time or math.inf)


def _with_forks(id: str, traces: dict[str, Trace]) -> Iterator[Trace]:
    if trace := traces.pop(id, None):
        yield trace
        for fork in filter(None, (turn.fork for turn in trace.turns)):
            yield from _with_forks(fork, traces)
