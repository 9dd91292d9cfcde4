from toollatch.core.answers import Recorded
from toollatch.core.counts.limit import CompiledLimit
from toollatch.core.kinds import Outcome
from toollatch.core.operations.record import RecordPage
from toollatch.core.operations.usage import Freeing, Use
from toollatch.core.requests import Request

class Inspect(Request[RecordPage]):
    def __init__(
        self,
        toolset: str,
        conversation: str,
        start: int = 0,
        limit: int = 1000,
        doubtful_only: bool = False,
    ) -> None: ...

class Settle(Request[Recorded]):
    def __init__(
        self,
        toolset: str,
        conversation: str,
        run: str,
        outcome: Outcome | int,
        by: str = "",
        note: str = "",
    ) -> None: ...

class Usage(Request[Use]):
    def __init__(
        self,
        toolset: str,
        conversation: str,
        limit: CompiledLimit,
        ids: list[str],
        freeing: Freeing | None = None,
    ) -> None: ...
