"""The shared store: one Valkey or Redis primary behind any number of sidecars."""

from toollatch.store.redis.store import RedisStore

__all__ = ["RedisStore"]
