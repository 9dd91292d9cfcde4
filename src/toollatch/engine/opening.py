"""Chooses the engine for a `state`."""

from collections.abc import Callable
from pathlib import Path

from toollatch.engine.engine import Engine
from toollatch.engine.journal import Journal
from toollatch.store import MEMORY, open_store


def open_engine(
    state: str | Path,
    *,
    retain: float | None = None,
    memory_limit: int | None = None,
    clock: Callable[[], float] | None = None,
    accept_loss: bool = False,
    trust_server_settings: bool = False,
) -> Engine:
    """An engine on `state`: "memory", a file's path, or a server's URL."""
    if state == MEMORY:
        return Engine(retain=retain, memory_limit=memory_limit, clock=clock)
    store = open_store(state, retain, accept_loss, trust_server_settings)
    try:
        return Journal(store, retain=retain, memory_limit=memory_limit, clock=clock)
    except BaseException:
        store.close()
        raise
