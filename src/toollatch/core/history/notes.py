"""What a history holds besides starts, ends and resets. Their JSON is part of the stored format.

A note about a run names it by number. `Captured` comes just before the run's start, and the others
before the end that they describe. Only a group's settlement comes after it. A later `Captured`, as
of another try or with a true amount, replaces the first.
"""

from decimal import Decimal
from enum import IntEnum
from functools import reduce
from operator import or_
from typing import Any, TypeAlias

import msgspec

Amount: TypeAlias = int | Decimal


class Note(msgspec.Struct, frozen=True, gc=False, omit_defaults=True, tag_field="is"):
    """Each subclass is one kind, which its tag names in the stored JSON."""


class Take(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """What a run took from one count."""

    count: str
    amount: Amount
    owner: str  # the tool or group that has the limit
    shared: bool  # the count is the toolset's


class Doubt(IntEnum):
    """What a `keep` puts in doubt while its run is pending or unknown."""

    NOTHING = 0
    KEPT = 1  # a value that is already kept
    ALL = 2  # an absent one too


class Write(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """What one `keep` will write if its run succeeds, as far as that is known at the start."""

    owner: str  # the tool or group that has the `keep`
    name: str
    key: list[Any] | None  # [key], or None if it could be any
    key_rule: str  # a fingerprint of the expression that gives the key
    doubt: Doubt
    only_true: bool  # it never writes anything else


class Excess(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """Why a call did not fit under a limit."""

    count: str
    used: Amount
    amount: Amount  # that the call would have taken
    max: Amount | None  # None for an expression: the manifest has not named its value for storing


class Refusal(Note, tag="refusal", frozen=True):
    tool: str
    reason: int
    rule: str
    message: str
    cause: str = ""
    shown: dict[str, Any] | None = None
    approval: str = ""  # the name under which a person said no
    approver: str = ""
    groups: tuple[str, ...] = ()
    excess: Excess | None = None


class Captured(Note, tag="captured", frozen=True):
    """What the rules of the time read from a call as it started."""

    run: int
    groups: tuple[str, ...] = ()
    takes: tuple[Take, ...] = ()
    shown: dict[str, Any] | None = None
    approver: str = ""
    call_key: str = ""  # for keepResult and tries: equal for calls with all the same arguments
    violation: Refusal | None = None  # it ran all the same: in shadow mode, or without Admit
    writes: tuple[Write, ...] = ()
    approval: str = ""  # the name of the yes that it spent
    derived: dict[str, tuple[int, bytes]] = {}  # by `argumentsFrom`: flags, and fingerprints
    passed: tuple[str, ...] = ()  # the groups whose `when` said no, if a rule read `attempted`
    deadline: int = 0  # by when the lease of another try must end; 0 if there can be none
    decision: str = ""  # the request whose yes, from an operator, it spent
    trace: str = ""


class Retried(Note, tag="retried", frozen=True):
    """An unknown run is pending again."""

    run: int
    request: int  # as in a start
    ended: int  # when the try before this one did
    takes: tuple[Take, ...] = ()  # of that try, which no true amount replaces


class Requested(Note, tag="requested", frozen=True):
    """A call waits for an operator. Its arguments are in an item, which can be erased."""

    approval: str
    call: str  # the tool, a fingerprint of its arguments, and the context that is shown
    tool: str
    rule: str
    within: int
    shown: dict[str, Any] | None = None


class Decided(Note, tag="decided", frozen=True):
    approval: str
    tool: str
    approved: bool
    by: str = ""
    note: str = ""
    shown: dict[str, Any] | None = None


class Covered(Note, tag="covered", frozen=True):
    """The calls that one yes covers, where a request's id names it."""

    approval: str
    calls: tuple[tuple[str, ...], ...]  # the keys of each one's forms


class GroupOutcome(Note, tag="group", frozen=True):
    """If the call succeeds, this group's run ends otherwise."""

    run: int
    group: str
    outcome: int


class Kept(Note, tag="kept", frozen=True):
    run: int
    owner: str
    name: str
    # Each is [key, value], or [key] for an unreadable one. None makes every key unreadable.
    entries: list[list[Any]] | None
    reads_result: bool = False
    built_on: list[Any] = []  # the keys whose earlier value it read
    read_only: bool = False
    only_true: bool = False
    rests_on: tuple[tuple[int, str], ...] = ()  # unknown (run, owner)s; it stands if they failed


class KeptValue(msgspec.Struct, gc=False, array_like=True):
    """What a key holds now. Moments are given as the number of runs that had started by then."""

    entry: list[Any]  # as in `Kept`
    run: int
    owner: str
    written: int
    replaced: int  # when it was last written without regard to its earlier value
    changed: int  # when it was last written by a run that is not read-only
    reads_result: bool
    rests_on: tuple[tuple[int, str], ...]
    size: int  # in memory


class KeptCopy(Note, tag="kept copy", frozen=True):
    """All that one name held when a conversation was forked."""

    name: str
    values: list[KeptValue]
    others: KeptValue | None


class Trusted(Note, tag="trusted", frozen=True):
    """Words that a `trust` added. They last until its owner is reset."""

    source: tuple[str, str, str]  # the owner, the set, and a fingerprint of the rule
    key: bytes
    fingerprints: bytes


class Result(Note, tag="result", frozen=True):
    run: int
    text: str
    written_key: str  # equal for calls of this tool that are the same as written
    call_key: str


class Revised(Note, tag="revised", frozen=True):
    """An unknown run got its outcome."""

    run: int
    outcome: int
    settled: bool = False  # by an operator
    by: str = ""
    note: str = ""
    groups: tuple[str, ...] = ()  # if any, the call had succeeded, and only these were unknown


class Conflict(Note, tag="conflict", frozen=True):
    """An agent reported the success of a run that was settled as failed. It is unknown again."""

    run: int


class Cleared(Note, tag="reset", frozen=True):
    tools: tuple[str, ...]  # empty for all
    by: str = ""
    note: str = ""


class Freed(Note, tag="freed", frozen=True):
    count: str
    limit: str  # TOOL.LIMIT
    amount: Amount  # that it held or, if it was adjusted, that was added
    by: str = ""
    note: str = ""
    adjusted: bool = False
    entries: tuple[tuple[Amount, int], ...] = ()  # what that added to an own count, with times


class Forked(Note, tag="forked", frozen=True):
    parent: str
    seed: int  # of the parent's fingerprints, and so of the copy's
    approvals: tuple[str, ...] = ()  # the names that the parent had seen: none is good here


class Deleted(Note, tag="deleted", frozen=True):
    pass


decode = msgspec.json.Decoder(reduce(or_, Note.__subclasses__())).decode
