"""Where history is kept: in memory, in a SQLite file, or on a Valkey or Redis server."""

import os
from pathlib import Path

from toollatch.errors import FailedPrecondition, InvalidArgument
from toollatch.store.base import Store

MEMORY = "memory"
_NOT_FILE_NAMES = {"", MEMORY, "mem", "in-memory", "none", "sqlite", "redis", "valkey"}


def open_store(state: str | Path, retain: float | None, accept_loss: bool) -> Store:
    if isinstance(state, str) and state.startswith(("redis://", "rediss://")):
        try:
            from toollatch.store.redis import RedisStore
        except ModuleNotFoundError as error:
            raise FailedPrecondition(
                "a Valkey or Redis store needs redis-py: pip install 'toollatch[redis]'"
            ) from error
        return RedisStore(state, retain=retain, accept_loss=accept_loss)
    if not _is_meant_as_a_file(state):
        # The text is not repeated: a mistyped URL may hold a password.
        raise InvalidArgument(
            "the state must be memory, the path of a file, or a redis:// or rediss:// URL; "
            "if this is a file's name, start it with ./"
        )
    from toollatch.store.sqlite import SqliteStore

    return SqliteStore(Path(state).expanduser())


def _is_meant_as_a_file(state: object) -> bool:
    """A mistyped URL or an unset variable must not become a new, empty, unshared history."""
    if not isinstance(state, str | os.PathLike):
        return False
    if isinstance(state, str) and state.strip().lower() in _NOT_FILE_NAMES:
        return False
    text = os.fspath(state)
    return ":" not in text.partition("/")[0] and not text.startswith("$") and "\0" not in text
