"""A shared store in PostgreSQL: the one that can fail over without loss."""

from toollatch.store.postgres.store import PostgresStore

__all__ = ["PostgresStore"]
