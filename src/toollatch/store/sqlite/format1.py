"""Reading the files of release 0.1: a row a change, chained by conversation, and an index."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, Final

from xxhash import xxh32_intdigest

from toollatch.core._core import times_of
from toollatch.errors import DataLoss
from toollatch.store.base import Cursor, StoredToolset, split_key
from toollatch.store.sqlite import layout
from toollatch.store.sqlite.draft import Draft
from toollatch.store.sqlite.inspection import Progress, check_pages, ignore_progress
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
_UNREADABLE: Final = (Damaged, sqlite3.DatabaseError)

Converted = tuple[bytes, bytes, int, int]  # a subject's key, facts, time and `open_since`


def subjects(
    database: sqlite3.Connection, progress: Progress = ignore_progress
) -> Iterator[Converted]:
    """Everything. It raises if anything is damaged or unaccounted for."""
    check_pages(database)
    [(total,)] = database.execute("SELECT count(*) FROM log")
    tail, done = _tail(database), 0
    indexed = database.execute("SELECT key, last FROM heads")
    for key, last in chain((head for head in indexed if head[0] not in tail), tail.items()):
        rows = _rows(database, key, last)
        yield _conversation(rows)
        done += len(rows)
        progress(done, total)
    if done != total:
        raise Damaged("its index does not match its log")
    yield from map(_toolset, database.execute("SELECT * FROM toolsets").fetchall())


def salvage(database: sqlite3.Connection, draft: Draft, progress: Progress) -> bool:
    """Copies what is whole, and refuses the rest. Gives whether each last row is known for sure."""
    lasts: dict[str, int] = {}
    certain = False
    for source in ("key, last FROM heads", "key, id FROM log"):
        with suppress(*_UNREADABLE):
            for key, last in database.execute(f"SELECT {source}"):
                with suppress(TypeError):
                    lasts[key] = max(last, lasts.get(key, 0))
            certain = True
    try:
        lasts.update(_tail(database))
    except _UNREADABLE:
        certain = False
    for done, (key, last) in enumerate(lasts.items()):
        try:
            draft.add(*_conversation(_rows(database, key, last)))
        except _UNREADABLE:
            with suppress(Damaged):  # a garbled key, of which the other table has the true one
                draft.refuse(_subject_key(key))
        progress(done, len(lasts))
    with suppress(*_UNREADABLE):  # an unknown toolset allows nothing
        for row in database.execute("SELECT * FROM toolsets"):
            with suppress(Damaged):
                draft.add(*_toolset(row))
    return certain


def _tail(database: sqlite3.Connection) -> dict[str, int]:
    """The last rows that the index does not have yet."""
    indexed = database.execute("SELECT indexed FROM progress").fetchall()
    if len(indexed) != 1:
        raise Damaged("it does not say how far it is indexed")
    rows = database.execute("SELECT * FROM log WHERE id > ? ORDER BY id", indexed[0]).fetchall()
    return {row[1]: row[0] for row in map(_checked, rows)}


def _rows(database: sqlite3.Connection, key: str, last: int) -> list[tuple[Any, ...]]:
    """A conversation's, from the last backwards."""
    rows = [_checked(row) for row in database.execute(_CHAIN, (last,)).fetchall()]
    if not rows or rows[-1][2] != 0 or any(row[1] != key for row in rows):
        raise Damaged(f"a row up to row {last} is missing")
    return rows


def _checked(row: tuple[Any, ...]) -> tuple[Any, ...]:
    if xxh32_intdigest(layout.encode(row[:5])) != row[5]:
        raise Damaged(f"row {row[0]} fails its checksum")
    return row


def _conversation(rows: list[tuple[Any, ...]]) -> Converted:
    last, key, _, time, *_ = rows[0]
    facts = b"".join([row[4] for row in reversed(rows)])
    try:
        return _subject_key(key), facts, time, times_of(facts)[1]
    except DataLoss:
        raise Damaged(f"the facts up to row {last} make no sense") from None


def _toolset(row: tuple[Any, ...]) -> Converted:
    name, revision, checksum, rules = row
    if xxh32_intdigest(layout.encode((name, revision, rules))) != checksum:
        raise Damaged("a toolset fails its checksum")
    facts = layout.encode(StoredToolset(revision, rules))
    return layout.key_prefix(layout.TOOLSET, name), facts, 0, 0


def _subject_key(key: object) -> bytes:
    try:
        return layout.key_of(Cursor(*split_key(str(key)), None))
    except ValueError:
        raise Damaged("a key is garbled") from None
