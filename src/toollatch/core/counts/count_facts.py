"""The stored form of a toolset's count: for each commit, a line of JSON."""

import msgspec

from toollatch.core.history.notes import Amount, Freed


class _Fact(msgspec.Struct, frozen=True, gc=False, array_like=True):
    pass


class Took(_Fact, tag=1, frozen=True):
    run: str
    amount: Amount
    lease_end: int


class Ended(_Fact, tag=2, frozen=True):
    run: str | None  # None for the sum of runs whose outcomes are final
    amount: Amount
    outcome: int
    time: int


class Emptied(_Fact, tag=3, frozen=True):
    """Or only adjusted, by the `Ended` facts before it."""

    time: int
    note: Freed


class Reopened(_Fact, tag=4, frozen=True):
    """A run that had failed is unknown again."""

    run: str
    amount: Amount
    time: int


class Linked(_Fact, tag=5, frozen=True):
    """A run took from these counts too, under other forms of the same values."""

    ids: tuple[str, ...]


class Line(_Fact, frozen=True):
    now: int  # the count's own time
    reading: int  # and its writer's clock
    facts: list[Took | Ended | Emptied | Reopened | Linked]


decode_lines = msgspec.json.Decoder(Line).decode_lines
