"""Where history is kept: in memory, in a SQLite file, or on a Valkey or Redis server."""

import os
from collections.abc import Callable
from pathlib import Path

from toollatch.engine import Engine
from toollatch.errors import FailedPrecondition, InvalidArgument
from toollatch.journal import Journal
from toollatch.store.base import Store

_MEMORY = "memory"
_NOT_FILE_NAMES = {"", _MEMORY, "mem", "in-memory", "none", "sqlite", "redis", "valkey"}


def open_engine(
    state: str | Path,
    *,
    retain: float | None = None,
    memory_limit: int | None = None,
    clock: Callable[[], float] | None = None,
    accept_loss: bool = False,
) -> Engine:
    """An engine on `state`: "memory", a file's path, or a redis:// or rediss:// URL."""
    if state == _MEMORY:
        return Engine(retain=retain, memory_limit=memory_limit, clock=clock)
    store = _open_store(state, retain, accept_loss)
    try:
        return Journal(store, retain=retain, memory_limit=memory_limit, clock=clock)
    except BaseException:
        store.close()
        raise


def _open_store(state: str | Path, retain: float | None, accept_loss: bool) -> Store:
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
