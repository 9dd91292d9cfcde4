"""Damage to one thing in a closed SQLite state. Only a file that is not audited opens with it."""

import sqlite3
from contextlib import closing

from toollatch.store.base import Kind
from toollatch.store.sqlite import layout


def spoil_subject(path, toolset, name, kind=Kind.CONVERSATION):
    """Makes its entries unfindable, and leaves those that share their rows readable."""
    key = layout.key_prefix(kind, toolset) + name.encode()
    with closing(sqlite3.connect(path)) as database, database:
        for row, value in database.execute("SELECT * FROM log").fetchall():
            body = layout.unseal(layout.Table.log, value).replace(key, key[:-1] + b"\0")
            layout.put(database, layout.Table.log, row, body)


def spoil_toolset(path, name):
    spoil_subject(path, name, "", layout.TOOLSET)
