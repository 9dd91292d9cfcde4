"""Reading the files of release 0.1: a row a change, chained by conversation, and an index."""

import sqlite3
from collections.abc import Iterator
from itertools import chain
from typing import Any, Final

from xxhash import xxh32_intdigest

from toollatch.core.facts import open_since
from toollatch.errors import DataLoss
from toollatch.store.base import Kind, StoredToolset
from toollatch.store.sqlite import layout
from toollatch.store.sqlite.draft import Draft
from toollatch.store.sqlite.inspection import Progress, check_pages
from toollatch.store.sqlite.layout import Damaged

_CHAIN: Final = """
WITH RECURSIVE chain AS (
    SELECT * FROM log WHERE id = ?
    UNION ALL
    SELECT log.* FROM chain CROSS JOIN log ON log.id = chain.previous
    WHERE chain.previous < chain.id
)
SELECT * FROM chain
"""


def convert(database: sqlite3.Connection, draft: Draft, progress: Progress) -> None:
    """Copies everything, and raises if anything is damaged or unaccounted for."""
    check_pages(database)
    [(total,)] = database.execute("SELECT count(*) FROM log")
    done = 0
    for key, last in heads(database):
        done += copy_conversation(database, draft, key, last)
        progress(done, total)
    if done != total:
        raise Damaged("its index does not match its log")
    for row in database.execute("SELECT * FROM toolsets"):
        draft.add_toolset(row[0], checked_toolset(row))


def heads(database: sqlite3.Connection) -> Iterator[tuple[str, int]]:
    """Each conversation's last row. The index runs behind the log."""
    indexed = database.execute("SELECT indexed FROM progress").fetchall()
    if len(indexed) != 1:
        raise Damaged("it does not say how far it is indexed")
    tail = dict(database.execute("SELECT key, id FROM log WHERE id > ? ORDER BY id", indexed[0]))
    stored = database.execute("SELECT key, last FROM heads")
    return chain((head for head in stored if head[0] not in tail), tail.items())


def copy_conversation(database: sqlite3.Connection, draft: Draft, key: str, last: int) -> int:
    """Gives the number of its rows."""
    rows = database.execute(_CHAIN, (last,)).fetchall()
    if not rows or rows[-1][2] != 0:
        raise Damaged(f"a row before row {last} is missing")
    for row in rows:
        if row[1] != key or not is_sound(row):
            raise Damaged(f"row {row[0]} fails its checksum")
    facts = b"".join([row[4] for row in reversed(rows)])
    try:
        draft.add(subject_key(key), facts, rows[0][3], open_since(facts))
    except DataLoss:
        raise Damaged(f"the facts up to row {last} make no sense") from None
    return len(rows)


def is_sound(row: tuple[Any, ...]) -> bool:
    return bool(xxh32_intdigest(layout.encode(row[:5])) == row[5])


def checked_toolset(row: tuple[Any, ...]) -> StoredToolset:
    name, revision, checksum, rules = row
    if xxh32_intdigest(layout.encode((name, revision, rules))) != checksum:
        raise Damaged("a toolset fails its checksum")
    return StoredToolset(revision, rules)


def subject_key(key: str) -> bytes:
    """From `LENGTH:TOOLSET:ID`."""
    length, _, names = key.partition(":")
    return layout.subject_key(Kind.CONVERSATION, names[: int(length)], names[int(length) + 1 :])
