from toollatch.core.counts.limit import Counting
from toollatch.core.history.notes import Amount, Freed

class SharedCount:
    frees: tuple[tuple[int, Freed], ...]
    id: str
    linked: frozenset[str]
    def use(self, limit: Counting) -> Amount: ...
    def free(self, note: Freed) -> None: ...
    def erase(self) -> None: ...
