from collections.abc import Callable

from toollatch.engine.engine import Engine
from toollatch.store.base import Store

class Journal(Engine):
    def __init__(
        self,
        store: Store,
        *,
        retain: float | None = None,
        memory_limit: int | None = None,
        clock: Callable[[], float] | None = None,
    ) -> None: ...
