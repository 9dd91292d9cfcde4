"""Statements with a deadline, on psycopg's libpq layer.

psycopg's cursors wait for ever for a server that has stopped, and convert each element of an array
by itself.
"""

import select
import time
from collections.abc import Iterable, Sequence
from struct import Struct
from typing import Any, Final

import psycopg
from psycopg import pq
from psycopg.errors import Diagnostic, error_from_result

Row = tuple[Any, ...]  # of each value's binary form, or None

_ARRAY: Final = Struct("!iiiii").pack  # dimensions, whether it has nulls, type, length, first index
_LENGTH: Final = Struct("!i").pack
_BYTEA: Final = psycopg.postgres.types["bytea"].oid
_BEGIN: Final = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '3s'"
)


class Connection:
    def __init__(self, options: dict[str, Any], timeout: float) -> None:
        self._owner = psycopg.connect(**options, autocommit=True)
        self._pgconn = self._owner.pgconn
        self._timeout = timeout
        self.must_set_isolation = False  # at a stricter level, writers that race would get errors
        self.is_migrated = False
        self._poller = select.poll()
        self._poller.register(self._pgconn.socket, select.POLLIN)
        warnings: list[str] = []
        self._warnings = warnings

        def note(notice: Diagnostic) -> None:
            if notice.source_file == "syncrep.c":  # its text depends on the server's language
                warnings.append(notice.message_primary or "")

        self._owner.add_notice_handler(note)

    def query(self, statement: str, *parameters: bytes | str | int) -> list[Row]:
        """A transaction of one statement. `bytes` are sent as binary, and others as text."""
        formats = [pq.Format(isinstance(each, bytes)) for each in parameters]
        values = [each if isinstance(each, bytes) else str(each).encode() for each in parameters]
        if self.must_set_isolation:
            self.script(_BEGIN)
        self._pgconn.send_query_params(
            statement.encode(), values, param_formats=formats, result_format=pq.Format.BINARY
        )
        [result] = self._results()
        if self.must_set_isolation:
            self.script("COMMIT")
        columns = range(result.nfields)
        value = result.get_value
        return [tuple([value(row, column) for column in columns]) for row in range(result.ntuples)]

    def script(self, statements: str) -> None:
        self._pgconn.send_query(statements.encode())
        self._results()

    def can_read(self) -> bool:
        return bool(self._poller.poll(0))

    def disconnect(self) -> None:
        self._owner.close()

    def _results(self) -> list[pq.abc.PGresult]:
        pgconn, deadline, results = self._pgconn, time.monotonic() + self._timeout, []
        while pgconn.flush():
            self._wait(select.POLLIN | select.POLLOUT, deadline)
        while True:
            while pgconn.is_busy():
                self._wait(select.POLLIN, deadline)
            if (result := pgconn.get_result()) is None:
                break
            if result.status == pq.ExecStatus.FATAL_ERROR:
                raise error_from_result(result)
            results.append(result)
        if self._warnings:
            # A commit whose wait for the standby is cancelled reports success, with only a warning.
            raise psycopg.OperationalError(self._warnings.pop())
        return results

    def _wait(self, events: int, deadline: float) -> None:
        poller = self._poller
        if events != select.POLLIN:
            poller = select.poll()
            poller.register(self._pgconn.socket, events)
        if not poller.poll(max(0.0, deadline - time.monotonic()) * 1000):
            raise psycopg.OperationalError(
                f"no answer in {self._timeout:g} s: it is stopped, overloaded or waiting for a "
                "synchronous standby"
            )
        self._pgconn.consume_input()


def byte_strings(values: Sequence[bytes]) -> bytes:
    """As a `bytea[]` parameter."""
    return _ARRAY(1, 0, _BYTEA, len(values), 1) + b"".join([_LENGTH(len(v)) + v for v in values])


def integers(values: Iterable[int]) -> str:
    """As an `int[]` or `bigint[]` parameter."""
    return f"{{{','.join(map(str, values))}}}"


def integer(value: bytes) -> int:
    return int.from_bytes(value, signed=True)
