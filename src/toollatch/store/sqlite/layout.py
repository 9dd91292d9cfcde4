"""The stored format, with records.pxd. A change to either needs a new `FORMAT_VERSION`.

SQLite gives transactions and pages, but notices neither a changed byte nor a missing row. So each
value is sealed with a checksum, and each is vouched for by another: the high-water mark names the
end of the log, a row of the log the start of the next, and the state the index and the doubts.
"""

import sqlite3
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any, Final

import msgspec
from xxhash import xxh3_64_intdigest

from toollatch.store.base import FORMAT_VERSION, Change, Cursor

APPLICATION_ID: Final = int.from_bytes(b"ltch")
PAGE_BYTES: Final = 4096
BLOCK_PAGES: Final = 4

SCHEMA: Final = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE log (id INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE blocks (id INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE summaries (id INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE state (id INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE doubts (id INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE checks (count INTEGER);
INSERT INTO checks VALUES (0);
"""

UNVOUCHED: Final = -1  # as an entry's `previous`: a salvage could not vouch for its subject


_SEAL: Final = struct.Struct("<QBI")  # checksum, table, length
# The bytes of a value that fill its own page, also where SQLite reserves 12, and an overflow page.
_FIRST_PAGE: Final = 4040
_NEXT_PAGE: Final = PAGE_BYTES - 4


class Damaged(Exception):
    """The file contradicts itself."""


@contextmanager
def passing_over_damage() -> Iterator[None]:
    """For code that works around damage, and must not hide other trouble, such as a full disk."""
    try:
        yield
    except Damaged:
        pass
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise


class Table(IntEnum):
    """Part of each seal, so that a salvage can tell what a value is without SQLite's help."""

    log = 1
    blocks = 2
    summaries = 3
    state = 4
    doubts = 5


class State(msgspec.Struct, array_like=True):
    identity: int  # random; ties the file to its high-water mark
    indexed: int  # the blocks account for all entries before this number
    summaries: int  # the exclusive or of their checksums
    doubts: int  # their checksum; 0 for none


class BlockSummary(msgspec.Struct, array_like=True, gc=False):
    """What stays in memory of a block of the index. The times are of its conversations."""

    id: int
    low: bytes
    through: int  # the block accounts for all entries before this number
    checksum: int
    newest: int
    oldest: int
    open_since: int


BlockRow = tuple[bytes, bytes, int, bytes]  # low, high, through, and the heads in key order


class Doubts(msgspec.Struct, array_like=True):
    """Left by a salvage: the keys whose absence from the index proves nothing."""

    hashes: set[int] = set()
    ranges: list[tuple[bytes, bytes]] = []


TOOLSET: Final = 0xFE  # one more kind of subject, whose facts are an encoded `StoredToolset`
END_KEY: Final = b"\xff"  # above every key


def key_prefix(kind: int, toolset: str) -> bytes:
    """Keys sort by kind, toolset and the id's bytes."""
    return struct.pack(">BH", kind, len(toolset.encode())) + toolset.encode()


def key_of(subject: Change | Cursor) -> bytes:
    return key_prefix(subject.kind, subject.toolset) + subject.id.encode()


def split_key(key: bytes) -> tuple[int, str, str]:
    end = 3 + int.from_bytes(key[1:3])
    return key[0], key[3:end].decode(), key[end:].decode()


def capacity(pages: int) -> int:
    """The longest body that a value of so many pages holds."""
    return _FIRST_PAGE + (pages - 1) * _NEXT_PAGE - _SEAL.size


def seal(table: int, body: Any, least_pages: int = 1) -> bytearray:
    """With pages, the value is padded to fill them.

    It is then rewritten in place, and never shares a page. When SQLite moves values between shared
    pages it leaves stray copies behind, which a later erasure would miss.
    """
    length = len(body)
    value = bytearray(_SEAL.pack(xxh3_64_intdigest(body, table), table, length))
    value += body
    if least_pages:
        more = max(least_pages - 1, (len(value) - _FIRST_PAGE + _NEXT_PAGE - 1) // _NEXT_PAGE)
        value += bytes(_FIRST_PAGE + more * _NEXT_PAGE - len(value))
    return value


def checksum_of(value: bytes | bytearray) -> int:
    return int.from_bytes(value[:8], "little")


def table_of(value: bytes) -> Table:
    return Table(int.from_bytes(value[8:9]))


def unseal(table: Table, value: object, checksum: int | None = None) -> bytes:
    if isinstance(value, bytes) and len(value) >= _SEAL.size:
        stored, tag, length = _SEAL.unpack_from(value)
        body = value[_SEAL.size : _SEAL.size + length]
        if (stored, tag, length) == (xxh3_64_intdigest(body, table), table, len(body)):
            if checksum in (None, stored):
                return body
            raise Damaged(f"a row of table {table.name} is not the one that was last written")
    raise Damaged(f"a row of table {table.name} fails its checksum")


def get(database: sqlite3.Connection, table: Table, row: int, checksum: int | None = None) -> bytes:
    found = database.execute(f"SELECT data FROM {table.name} WHERE id = ?", (row,)).fetchone()
    if found is None:
        raise Damaged(f"row {row} of table {table.name} is missing")
    return unseal(table, found[0], checksum)


def put(database: sqlite3.Connection, table: Table, row: int, body: Any, pages: int = 1) -> int:
    """Gives the checksum."""
    value = seal(table, body, pages)
    database.execute(f"REPLACE INTO {table.name} VALUES (?, ?)", (row, value))
    return checksum_of(value)


encode: Final = msgspec.msgpack.Encoder().encode
decode: Final = msgspec.msgpack.decode


def is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0)
    cut_short = code == sqlite3.SQLITE_IOERR_SHORT_READ
    return cut_short or code & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_TOOBIG)
