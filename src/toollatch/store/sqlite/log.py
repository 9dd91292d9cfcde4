"""Reading the log table: in order at start-up, and along each conversation's chain after that."""

import sqlite3
from collections.abc import Iterator
from typing import Final

import msgspec

from toollatch.store.sqlite.layout import checksum
from toollatch.store.sqlite.statements import json_list, select_json

_READ_BYTES: Final = 256 << 10  # in one round, shared among the conversations being loaded
_LEAST_READ_BYTES: Final = 8 << 10  # for each of them, so that a usual one takes a single round
_SCAN_ROWS: Final = 2048

_AS_JSON: Final = "json_group_array(json_array(id, key, previous, time, hex(facts), checksum))"
_SCAN: Final = f"SELECT {_AS_JSON} FROM (SELECT * FROM log WHERE id > ? ORDER BY id LIMIT ?)"
_WALK: Final = f"""
WITH RECURSIVE chain AS (
    SELECT log.*, length(facts) AS bytes FROM json_each(?) CROSS JOIN log ON log.id = value
    UNION ALL
    SELECT log.*, bytes + length(log.facts) + 64 FROM chain CROSS JOIN log
    ON log.id = chain.previous WHERE chain.previous < chain.id AND bytes < ?
)
SELECT {_AS_JSON} FROM chain
"""


class Damaged(Exception):
    """The file contradicts itself."""


class Row(msgspec.Struct, array_like=True, gc=False):
    id: int
    key: str
    previous: int
    time: int
    hex_facts: str
    checksum: int

    def checked_facts(self) -> bytes:
        facts = bytes.fromhex(self.hex_facts)
        if checksum((self.id, self.key, self.previous, self.time, facts)) != self.checksum:
            raise Damaged(f"row {self.id} fails its checksum")
        return facts


class Chain(msgspec.Struct, gc=False):
    """A conversation as far as it is read, from its last row backwards."""

    key: str
    last: int
    unread: int  # the next row to read, or 0 when there is none
    parts: list[bytes] = []

    def follow(self, rows: dict[int, Row]) -> None:
        if self.unread not in rows:
            raise Damaged(f"row {self.unread} is missing")
        while row := rows.get(self.unread):
            if row.key != self.key:
                raise Damaged(f"row {row.id} belongs to another conversation")
            self.parts.append(row.checked_facts())
            self.unread = row.previous

    def facts(self) -> bytes:
        return b"".join(reversed(self.parts))


def next_rows(database: sqlite3.Connection, chains: list[Chain]) -> dict[int, Row]:
    """Some of each chain's unread rows, by id."""
    starts = json_list([chain.unread for chain in chains])
    share = max(_READ_BYTES // len(chains), _LEAST_READ_BYTES)
    return {row.id: row for row in select_json(database, _WALK, (starts, share), list[Row])}


def rows_after(database: sqlite3.Connection, after: int) -> Iterator[Row]:
    """The rest of the log, checked."""
    while rows := select_json(database, _SCAN, (after, _SCAN_ROWS), list[Row]):
        for row in rows:
            row.checked_facts()
            yield row
        after = rows[-1].id
