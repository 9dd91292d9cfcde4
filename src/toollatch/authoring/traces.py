"""Reads recorded conversations, and holds few of them at a time. No error quotes a record."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from typing import IO

from toollatch.authoring.json_records import Record, read_records
from toollatch.authoring.turns import Trace, TraceBuilder
from toollatch.errors import InvalidArgument
from toollatch.formats.events import Entry, Event, Message
from toollatch.formats.messages import read_message
from toollatch.formats.recordings import WholeConversation, read_record

MAX_OPEN_CONVERSATIONS = 1000  # in a log whose entries are interleaved


class TraceError(InvalidArgument):
    """A record cannot be read. The text names its line."""


def read_traces(
    file: IO[bytes],
    error_prefix: str = "",
    on_read: Callable[[int, int], None] = lambda line, size: None,
) -> Iterator[Trace]:
    """A result whose text starts with `error_prefix` is a failure."""
    reader = _Reader(error_prefix)
    try:
        for record in read_records(file, on_read):
            try:
                yield from reader.read(record)
            except RecursionError:
                raise InvalidArgument(f"{record.place}: it is nested too deeply") from None
            except InvalidArgument as error:
                raise InvalidArgument(f"{record.place}: {error}") from None
    except InvalidArgument as error:
        raise TraceError(str(error)) from None
    yield from reader.close()


class _Reader:
    """An array of messages ends with the array. A log's conversation may go on to its end."""

    def __init__(self, error_prefix: str) -> None:
        self._error_prefix = error_prefix
        self._open: OrderedDict[str, TraceBuilder] = OrderedDict()  # the least recent first
        self._closed: set[int] = set()
        self._array = 0
        self._latest = ""

    def read(self, record: Record) -> Iterator[Trace]:
        if record.array != self._array:
            yield from self.close()
            self._array = record.array
        found = read_record(record.value, listed=bool(record.array))
        if isinstance(found, WholeConversation):
            yield self._whole(found, record.line)
            return
        for entry in found:
            builder = self._builder_of(entry)
            if not entry.id or builder.is_new(entry.id):
                add = builder.add_unseen if entry.overlaps else builder.add
                add(_events(entry.messages, entry.time, len(entry.messages) > 1), record.line)
            if entry.conversation == "":  # nothing can join it
                yield self._open.pop("").trace
        while len(self._open) > MAX_OPEN_CONVERSATIONS:
            id, builder = self._open.popitem(last=False)
            self._closed.add(hash(id))
            yield builder.trace

    def close(self) -> Iterator[Trace]:
        for builder in self._open.values():
            yield builder.trace
        self._open.clear()
        self._closed.clear()
        self._latest = ""

    def _whole(self, whole: WholeConversation, line: int) -> Trace:
        builder = TraceBuilder(Trace(whole.id, context=whole.context), self._error_prefix)
        if whole.calls is None:
            builder.add(_events(whole.messages, None, True), line)
        else:
            builder.add_plain(whole.calls, line)
        if (turns := builder.trace.turns) and not any(turn.time for turn in turns):
            turns[0].time = whole.time
        return builder.trace

    def _builder_of(self, entry: Entry) -> TraceBuilder:
        id = self._latest if entry.conversation is None else entry.conversation
        if id not in self._open:
            if id and hash(id) in self._closed:
                raise InvalidArgument(
                    f"its conversation goes on after {MAX_OPEN_CONVERSATIONS:,} others; sort the "
                    "log by conversation"
                )
            if not self._latest and "" in self._open:  # the first entries did not name it
                self._open[id] = self._open.pop("")
                self._open[id].trace.id = id
            else:
                self._open[id] = TraceBuilder(Trace(id), self._error_prefix)
        self._open.move_to_end(id)
        self._latest = id
        return self._open[id]


def _events(messages: Iterable[Message], time: float | None, numbered: bool) -> Iterator[Event]:
    for number, message in enumerate(messages, 1):
        try:
            yield from read_message(message, time)
        except InvalidArgument as error:
            raise InvalidArgument(f"message {number}: {error}") if numbered else error from None
