from collections.abc import Mapping

from toollatch.core.history.notes import Amount
from toollatch.rules import Counts, Limit
from toollatch.values import Expression

class Counting:
    window: int
    counts: Counts
    def __init__(self, window: int, counts: Counts) -> None: ...

class CompiledLimit(Counting):
    written: Limit
    owner: str
    rule: str
    fixed_max: Amount | None
    max: Expression | None
    sum: Expression | None
    per: tuple[Expression, ...]
    shared: bool
    hides: bool
    id: str
    seed: int
    inherits_runs: bool
    def __init__(self, owner: str, written: Limit, kept: Mapping[str, bool]) -> None: ...
