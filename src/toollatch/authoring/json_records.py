"""Reads a file of JSON a record at a time, however it is laid out. No error quotes it."""

import codecs
import json
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from itertools import chain
from typing import IO, Any, NamedTuple, TypeAlias

import ijson

from toollatch.errors import InvalidArgument
from toollatch.outcomes.results import parsed

_COLLECTIONS = ("conversations", "simulations")  # an object's key for many conversations
_WHOLE_LINE_BYTES = 4 << 20  # a longer first line may be the whole file, and so is streamed
_CHUNK_BYTES = 64 << 10
_NOT_UTF8 = "the text is not UTF-8; save it as UTF-8"

_Token: TypeAlias = tuple[str, Any]


class JsonRecord(NamedTuple):
    value: object
    line: int  # where it starts
    item: int = 0  # its number, from 1, if it is in an array

    @property
    def place(self) -> str:
        return f"line {self.line}, item {self.item}" if self.item else f"line {self.line}"


def read_records(file: IO[bytes]) -> Iterator[JsonRecord]:
    """Takes JSON Lines or indented documents. An outermost array or a collection gives items."""
    source = _Source(file)
    start = source.next_line(_WHOLE_LINE_BYTES).removeprefix(codecs.BOM_UTF8)
    while start.isspace():
        start = source.next_line(_WHOLE_LINE_BYTES)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InvalidArgument(f"line 1: {_NOT_UTF8}")
    try:
        if len(start) < _WHOLE_LINE_BYTES and parsed(start.decode().strip() or "[]") is not None:
            yield from _lines(start, source)
        else:
            yield from _documents(start, source)
    except UnicodeDecodeError:
        raise InvalidArgument(f"line {source.line}: {_NOT_UTF8}") from None
    except json.JSONDecodeError as error:
        where = f"line {source.line}, column {error.pos + 1}"
        raise InvalidArgument(f"{where}: not valid JSON: {error.msg}") from None
    except ijson.JSONError as error:
        raise InvalidArgument(f"line {source.line}: {_problem(error)}") from None
    except RecursionError:
        raise InvalidArgument(f"line {source.line}: it is nested too deeply") from None
    except (ValueError, InvalidOperation, SystemError):  # the last is ijson's, for a ValueError
        raise InvalidArgument(f"line {source.line}: a number has too many digits") from None


class _Source:
    """Never reads past the end of a line, so that `line` is that of the token just parsed."""

    def __init__(self, file: IO[bytes]) -> None:
        self.line = 0
        self.unread = b""
        self._file = file
        self._at_line_start = True

    def next_line(self, limit: int = -1) -> bytes:
        if text := self._file.readline(limit):
            self.line += self._at_line_start
            self._at_line_start = text.endswith(b"\n")
        return text

    def read(self, size: int) -> bytes:
        if self.unread or not size:
            text, self.unread = self.unread[:size], self.unread[size:]
            return text
        return self.next_line(size)


def _lines(start: bytes, source: _Source) -> Iterator[JsonRecord]:
    for line in chain([start], iter(source.next_line, b"")):
        if not (text := line.decode("utf-8-sig").strip()):
            continue
        value = json.loads(text)
        if isinstance(value, dict):
            value = next((value[k] for k in _COLLECTIONS if isinstance(value.get(k), list)), value)
        if isinstance(value, list):
            yield from (JsonRecord(item, source.line, n) for n, item in enumerate(value, 1))
        else:
            yield JsonRecord(value, source.line)


def _documents(start: bytes, source: _Source) -> Iterator[JsonRecord]:
    source.unread = start
    tokens = ijson.basic_parse(source, multiple_values=True, buf_size=_CHUNK_BYTES)

    def items() -> Iterator[JsonRecord]:
        for number, token in enumerate(iter(tokens.__next__, ("end_array", None)), 1):
            line = source.line
            yield JsonRecord(_value(token, tokens), line, number)

    for token in tokens:
        line = source.line
        if token[0] == "start_array":
            yield from items()
        elif token[0] == "start_map":
            fields, collection = {}, False
            for _, key in iter(tokens.__next__, ("end_map", None)):
                if (token := next(tokens))[0] == "start_array" and key in _COLLECTIONS:
                    collection = True
                    yield from items()
                else:
                    fields[key] = _value(token, tokens)
            if not collection:
                yield JsonRecord(fields, line)
        else:
            yield JsonRecord(token[1], line)


def _value(token: _Token, tokens: Iterator[_Token]) -> object:
    """The value that starts with this token, as `json.loads` gives it."""
    kind, value = token
    if kind == "start_map":
        keys = iter(tokens.__next__, ("end_map", None))
        return {key: _value(next(tokens), tokens) for _, key in keys}
    if kind == "start_array":
        return [_value(item, tokens) for item in iter(tokens.__next__, ("end_array", None))]
    return float(value) if isinstance(value, Decimal) else value


def _problem(error: Exception) -> str:
    text = error.args[0]
    text = text.decode(errors="replace") if isinstance(text, bytes) else str(text)
    cause = text.partition("\n")[0].rpartition("error: ")[2]  # the next lines quote the file
    return _NOT_UTF8 if "UTF8" in cause else f"not valid JSON: {cause.rstrip('.')}"
