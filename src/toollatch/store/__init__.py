"""Where history is kept: in memory, in a SQLite file, on Valkey or Redis, or in PostgreSQL."""

import os
from pathlib import Path
from pkgutil import resolve_name
from typing import Final

from toollatch.errors import FailedPrecondition, InvalidArgument
from toollatch.store.base import Store

MEMORY: Final = "memory"

_REDIS: Final = ("redis", "rediss", "valkey", "valkeys", "redis+sentinel", "rediss+sentinel")
_SCHEMES: Final = (*_REDIS, "postgresql", "postgres")
_NOT_FILE_NAMES: Final = {"", MEMORY, "mem", "in-memory", "none", "sqlite", *_SCHEMES}


def open_store(
    state: str | Path,
    retain: float | None = None,
    accept_loss: bool = False,
    trust_server_settings: bool = False,
) -> Store:
    scheme, is_url, _ = state.partition("://") if isinstance(state, str) else ("", "", "")
    if is_url and scheme in _SCHEMES:
        extra = "redis" if scheme in _REDIS else "postgres"
        name = "redis.store:RedisStore" if extra == "redis" else "postgres.store:PostgresStore"
        try:
            opening = resolve_name(f"toollatch.store.{name}")  # imported only when it is used
        except ImportError as error:
            raise FailedPrecondition(
                f"a {scheme}:// store needs its driver: pip install 'toollatch[{extra}]'"
            ) from error
        store: Store = opening(state, retain, accept_loss, trust_server_settings)
        return store
    if not is_meant_as_a_file(state):
        # The text is not repeated: a mistyped URL may hold a password.
        raise InvalidArgument(
            "the state must be memory, the path of a file, or a URL that starts with one of "
            f"{', '.join(f'{scheme}://' for scheme in _SCHEMES)}; "
            "if this is a file's name, start it with ./"
        )
    from toollatch.store.sqlite.store import SqliteStore

    return SqliteStore(Path(state).expanduser())


def is_meant_as_a_file(state: object) -> bool:
    """A mistyped URL or an unset variable must not become a new, empty, unshared history."""
    if not isinstance(state, str | os.PathLike):
        return False
    if isinstance(state, str) and state.strip().lower() in _NOT_FILE_NAMES:
        return False
    text = os.fspath(state)
    first = text.partition("/")[0]
    is_libpq_form = first.startswith(("host=", "dbname=", "user=", "service="))
    return not (":" in first or is_libpq_form or text.startswith("$") or "\0" in text)
