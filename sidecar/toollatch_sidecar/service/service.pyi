from collections.abc import Callable

from toollatch.core.answers import Verdict
from toollatch.engine.engine import Engine
from toollatch.rules import Rules
from toollatch_sidecar.observe.meters import Meters
from toollatch_sidecar.service.handlers import Methods

class Service:
    on_health: Callable[[bool], None] | None
    def __init__(
        self,
        engine: Engine,
        meters: Meters | None = None,
        on_verdict: Callable[[str, str, Verdict], None] | None = None,
    ) -> None: ...
    @property
    def methods(self) -> Methods: ...
    @property
    def healthy(self) -> bool: ...
    def prefetch(self, messages: list[bytes]) -> None: ...
    async def start(self) -> None: ...
    async def close(self) -> None: ...
    async def pin(self, name: str, rules: Rules) -> str: ...
