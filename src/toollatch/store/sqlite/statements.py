"""Many rows in one step.

The sqlite3 module gives up the GIL at every step, and on a busy sidecar it is slow to come back.
So rows go in through one long statement, and come out as one JSON value.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, Final, TypeVar

import msgspec

MAX_ROWS: Final = 1024  # in one statement

_Value = TypeVar("_Value")


def for_rows(template: str, width: int, values: list[Any]) -> Iterator[tuple[str, list[Any]]]:
    """Statements and parameters in which the template's `{rows}` selects `values`, `width` a row.

    Rows are padded to one of a few counts, so that each statement is prepared only once.
    """
    for start in range(0, len(values), MAX_ROWS * width):
        parameters = values[start : start + MAX_ROWS * width]
        count = len(parameters) // width
        padding = -count % (1 << max(count.bit_length() - 3, 0))
        parameters += [0] * (padding * width)
        parameters.append(count)
        yield _expand(template, width, count + padding), parameters


@cache
def _expand(template: str, width: int, count: int) -> str:
    row = f"({','.join('?' * width)})"
    return template.format(rows=f"SELECT * FROM (VALUES {','.join([row] * count)}) LIMIT ?")


def select_json(
    database: sqlite3.Connection, sql: str, parameters: Sequence[Any], kind: type[_Value]
) -> _Value:
    [(encoded,)] = database.execute(f"SELECT CAST(({sql}) AS BLOB)", parameters)
    return msgspec.json.decode(encoded or b"", type=kind)  # no row is as bad as a malformed one


def json_list(ids: list[int]) -> str:
    """A parameter for `json_each`."""
    return msgspec.json.encode(ids).decode()
