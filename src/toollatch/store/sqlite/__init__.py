"""The default store: one SQLite file with one owner."""

from toollatch.store.sqlite.store import SqliteStore

__all__ = ["SqliteStore"]
