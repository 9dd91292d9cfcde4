"""Finding the tombstones in a file of release 0.2. Only they and its version need to change."""

import sqlite3

from toollatch.store import deletions
from toollatch.store.base import Cursor, Kind
from toollatch.store.sqlite import _sqlite, layout


def tombstones(database: sqlite3.Connection) -> list[Cursor]:
    """The conversations that may be one, in order, so that a commit touches few blocks."""
    keys: set[bytes] = set()
    with layout.passing_over_damage():
        rows = "SELECT data FROM log WHERE instr(data, ?)"
        for (value,) in database.execute(rows, (deletions.TOMBSTONE_NOTE,)):
            with layout.passing_over_damage():
                entries = _sqlite.unpack_entries(layout.unseal(layout.Table.log, value))
                keys |= {key for key, _, _, facts, *_ in entries if deletions.is_tombstone(facts)}
    found = map(layout.split_key, sorted(keys))
    return [Cursor(toolset, id, None) for kind, toolset, id in found if kind == Kind.CONVERSATION]
