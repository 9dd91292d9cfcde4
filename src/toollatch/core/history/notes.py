"""What a history holds besides starts, ends and resets. Their JSON is part of the stored format.

A note about a run names it by number. `Captured` comes just before the run's start, and the others
before the end that they describe.
"""

from decimal import Decimal
from typing import Any, TypeAlias

import msgspec

Amount: TypeAlias = int | Decimal


class _Note(msgspec.Struct, frozen=True, gc=False, omit_defaults=True, tag_field="is"):
    pass


class Take(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """What a run took from one count."""

    count: str
    amount: Amount
    owner: str  # the tool or group that has the limit
    shared: bool  # the count is the toolset's


class Refusal(_Note, tag="refusal", frozen=True):
    tool: str
    reason: int
    rule: str
    message: str
    cause: str = ""
    shown: dict[str, Any] | None = None


class Captured(_Note, tag="captured", frozen=True):
    """What the rules of the time read from a call as it started."""

    run: int
    groups: tuple[str, ...] = ()
    takes: tuple[Take, ...] = ()
    shown: dict[str, Any] | None = None
    approver: str = ""
    call_key: str = ""  # for keepResult: equal for calls whose every argument is the same
    violation: Refusal | None = None  # it ran all the same: in shadow mode, or without Admit


class GroupOutcome(_Note, tag="group", frozen=True):
    """If the call succeeds, this group's run ends otherwise."""

    run: int
    group: str
    outcome: int


class Kept(_Note, tag="kept", frozen=True):
    run: int
    owner: str
    name: str
    # Each is [key, value], or [key] for an unreadable one. None makes every key unreadable.
    entries: list[list[Any]] | None


class Result(_Note, tag="result", frozen=True):
    run: int
    text: str
    written_key: str  # equal for calls of this tool that are the same as written
    call_key: str


class Revised(_Note, tag="revised", frozen=True):
    """An unknown run got its outcome."""

    run: int
    outcome: int
    settled: bool = False  # by an operator
    by: str = ""
    note: str = ""


class Cleared(_Note, tag="reset", frozen=True):
    tools: tuple[str, ...]  # empty for all
    by: str = ""
    note: str = ""


class Freed(_Note, tag="freed", frozen=True):
    count: str
    limit: str  # TOOL.LIMIT
    amount: Amount
    by: str = ""
    note: str = ""


class Forked(_Note, tag="forked", frozen=True):
    parent: str
    seed: int  # of the parent's fingerprints, and so of the copy's


class Deleted(_Note, tag="deleted", frozen=True):
    pass


Note: TypeAlias = (
    Refusal | Captured | GroupOutcome | Kept | Result | Revised | Cleared | Freed | Forked | Deleted
)

encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder(Note).decode
