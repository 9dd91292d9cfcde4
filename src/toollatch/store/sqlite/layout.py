"""The stored format. A change to anything here needs a new `VERSION`."""

from typing import Final

import msgspec
import xxhash

APPLICATION_ID: Final = int.from_bytes(b"ltch")
VERSION: Final = 1

SCHEMA: Final = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};

-- Facts in arrival order and with no index, so that a group of writes shares its pages.
CREATE TABLE log (
    id INTEGER PRIMARY KEY,
    key TEXT,
    previous INTEGER,  -- the conversation's row before this one, or 0
    time INTEGER,
    facts BLOB,
    checksum INTEGER
);

-- Each conversation's last row, for the rows up to progress.indexed at least.
CREATE TABLE heads (key TEXT PRIMARY KEY, last INTEGER, time INTEGER) WITHOUT ROWID;

CREATE TABLE progress (indexed INTEGER, checks INTEGER);
INSERT INTO progress VALUES (0, 0);

CREATE TABLE toolsets (name TEXT PRIMARY KEY, revision TEXT, checksum INTEGER, rules BLOB);
COMMIT;
"""

_pack = msgspec.msgpack.Encoder().encode


def checksum(columns: tuple[int | str | bytes, ...]) -> int:
    """Of a row's other columns. SQLite itself would not notice a changed byte."""
    return xxhash.xxh32_intdigest(_pack(columns))
