from collections.abc import Iterable

from toollatch.core.answers import Verdict

class Listing:
    def __init__(
        self,
        available: Iterable[str],
        hidden: Iterable[Verdict] = (),
        unfinished: Iterable[str] = (),
        revision: str = "",
        unlisted_allowed: bool = False,
        withheld: Iterable[str] = (),
    ) -> None: ...
    @property
    def available(self) -> tuple[str, ...]: ...
    @property
    def hidden(self) -> tuple[Verdict, ...]: ...
    @property
    def unfinished(self) -> tuple[str, ...]: ...
    @property
    def revision(self) -> str: ...
    @property
    def unlisted_allowed(self) -> bool: ...
    @property
    def withheld(self) -> tuple[str, ...]: ...
    def __contains__(self, tool: str) -> bool: ...
