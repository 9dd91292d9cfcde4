"""Reads a file of JSON a record at a time, however it is laid out. No error quotes it."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

from toollatch.errors import InvalidArgument
from toollatch.formats.fields import first
from toollatch.formats.recordings import COLLECTIONS

_CHUNK_BYTES = 64 << 10  # a line may be the whole file
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_parse = json.JSONDecoder().raw_decode


class JsonRecord(NamedTuple):
    line: int  # where it starts, or where its collection does
    value: object
    item: int = 0  # its number, from 1, if it is in an array


class JsonRecords:
    """JSON Lines or indented documents. An outermost array, or a collection, gives its items."""

    def __init__(self, file: IO[bytes], on_read: Callable[[int, int], None]) -> None:
        """`on_read` gets the line that has been reached, and the number of bytes just read."""
        self._file, self._on_read = file, on_read
        self._decoder = codecs.getincrementaldecoder("utf-8")()
        self._text, self._at, self._line = "", 0, 1

    def __iter__(self) -> Iterator[JsonRecord]:
        try:
            while start := self._peek():
                yield from self._array() if start == "[" else _items(self._line, self._value())
            return
        except UnicodeDecodeError as error:
            self._move(len(self._text))
            self._line += error.object.count(b"\n", 0, error.start)
            problem = "the text is not UTF-8; save it as UTF-8"
        except json.JSONDecodeError as error:
            self._move(error.pos)
            problem = f"not valid JSON: {re.sub('( starting)? at$', '', error.msg)}"
        except RecursionError:
            problem = "it is nested too deeply"
        except ValueError:
            problem = "a number has too many digits"
        raise InvalidArgument(f"line {self._line}: {problem}")

    def _array(self) -> Iterator[JsonRecord]:
        number = 0
        while (sign := self._peek()) != "]":
            if number and sign != ",":
                raise json.JSONDecodeError("Expecting ',' or ']'", self._text, self._at)
            self._at += 1
            if self._peek() != "]":
                yield JsonRecord(self._line, self._value(), number := number + 1)
        self._at += 1

    def _value(self) -> object:
        while True:
            try:
                value, end = _parse(self._text, self._at)
                self._move(end)
                return value
            except json.JSONDecodeError as error:
                # No token holds a line break, so a mistake before one is not for want of more text.
                if "\n" in self._text[error.pos :] or not self._read_more():
                    raise

    def _peek(self) -> str:
        """Moves to the next character that is no space, and gives it. At the end there is none."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._move(len(self._text))
            if not self._read_more():
                return ""
        self._move(found.start())
        return found[0]

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        """At least doubles what is unread, so that a long value is parsed only a few times."""
        data = self._file.read(len(self._text) - self._at) + self._file.readline(_CHUNK_BYTES)
        if more := self._decoder.decode(data, final=not data):
            self._text, self._at = self._text[self._at :] + more, 0
            self._on_read(self._line, len(data))
        return bool(data)


def _items(line: int, value: object) -> list[JsonRecord]:
    if isinstance(value, dict) and isinstance(items := first(value, COLLECTIONS), list):
        return [JsonRecord(line, item, number) for number, item in enumerate(items, 1)]
    return [JsonRecord(line, value)]
