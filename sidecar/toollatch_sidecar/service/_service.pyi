from collections import Counter
from collections.abc import Callable
from typing import final

from toollatch.core.answers import Verdict
from toollatch.core.kinds import Reason
from toollatch.engine.engine import Engine
from toollatch_sidecar.service.health import Health
from toollatch_sidecar.service.loop import PausableLoop

@final
class Meters:
    verdicts: dict[tuple[str, str, Reason | None, bool, str], int]
    warnings: Counter[str]
    def latencies(self) -> dict[str, tuple[list[tuple[str, float]], float]]: ...

@final
class Service:
    engine: Engine
    health: Health
    def __init__(
        self,
        engine: Engine,
        meters: Meters | None = None,
        on_verdict: Callable[[str, str, Verdict], None] | None = None,
        loop: PausableLoop | None = None,
    ) -> None: ...
    def keep_up(self) -> None: ...
    async def close(self) -> None: ...
