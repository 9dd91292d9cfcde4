"""What the model remembers of a conversation."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from tests.contract.model.arguments import Arguments
from toollatch.core.kinds import Outcome

SUCCEEDED, FAILED, UNKNOWN = Outcome.SUCCEEDED, Outcome.FAILED, Outcome.UNKNOWN
EVERY_NAME = object()
EVERY_KEY = object()
RECORDED = "recorded"  # in place of a call's place in an Admit


def microseconds(seconds):
    return round(seconds * 1_000_000)


class Take(NamedTuple):
    """What a call took from one count."""

    entry: str  # the tool or group that has the limit
    counts: tuple  # which limit's, as `counts_of` names them
    forms: frozenset  # of its `per` values
    amount: Fraction
    shared: bool  # the count is the toolset's


@dataclass(eq=False)
class Invocation:
    """An admitted or recorded call. It is a run of its tool, and of each group that covers it."""

    id: str
    tool: str
    arguments: Arguments
    request: tuple | None  # what a retry would know it by
    started: int  # before and after go by the order of facts, not by the clock
    start_time: int
    time: int  # of its end or, while it is pending, of its start
    groups: tuple[str, ...] = ()  # that covered it when it started
    derived: dict = field(default_factory=dict)  # a group's arguments, by (name, argumentsFrom)
    words: dict = field(default_factory=dict)  # that it vouched for, by the `trust` that took them
    takes: tuple[Take, ...] = ()
    unadjusted: dict = field(default_factory=dict)  # a take's whole amount, by its counts
    freed: set = field(default_factory=set)  # by an operator, as (counts, form)
    ended: int | None = None
    outcome: Outcome | None = None
    group_outcomes: dict = field(default_factory=dict)  # where a group's differs from a success
    cleared: frozenset = frozenset()  # the names under which it was reset
    result: str | None = None
    result_kept: int = 0  # when, in the order of facts
    approved: bool = False
    approval: str = ""  # the name that it spent
    plans: tuple = ()  # what it would keep, by the rules of its start
    lease_ends: int | None = None  # as toolset counts know it
    unknown_since: int | None = None  # in the order of facts
    settled: Outcome | None = None  # as an operator last settled it, or its groups
    conflict: bool = False
    copied: bool = False
    key: str = ""
    admitted: int = 0  # when its first try started
    honoured_for: float | None = None  # its key, by the rules of that time
    earlier_ids: tuple[str, ...] = ()  # of its tries before the latest
    earlier_requests: tuple = ()  # those of the same tries
    retried: int = 0  # when the latest of several tries started, in the order of facts
    was_unknown: bool = False
    granted_by: tuple = ()  # the requests whose yes it spent
    announced: tuple = ()  # the try and the outcome of a doubt that is announced, while it lasts

    @property
    def pending(self):
        return self.outcome is None

    @property
    def unknown_groups(self):
        """Those whose run is unknown, though the call has succeeded."""
        groups = self.group_outcomes.items() if self.outcome == SUCCEEDED else ()
        return sorted(name for name, outcome in groups if outcome == UNKNOWN)

    @property
    def is_open(self):
        return self.outcome in (None, UNKNOWN) or bool(self.unknown_groups)


class Run(NamedTuple):
    """A call, as a run of one tool or group."""

    call: Invocation
    name: str

    def __getattr__(self, name):
        return getattr(self.call, name)

    @property
    def outcome(self):
        outcome = self.call.outcome
        return self.call.group_outcomes.get(self.name, outcome) if outcome == SUCCEEDED else outcome

    @property
    def reset(self):
        return not self.call.cleared.isdisjoint([self.name, EVERY_NAME])

    @property
    def in_doubt(self):
        return self.outcome in (None, UNKNOWN) and not self.reset


@dataclass(frozen=True, eq=False)
class Write:
    """A value that a run kept."""

    name: str
    key: object  # None for a name without keys, or EVERY_KEY
    value: object  # ERROR if it is unreadable
    run: Run
    order: int
    looked_up: bool  # it came from a result
    builds_on: bool  # it read the earlier value
    read_only: bool
    inherited: frozenset  # the unknown runs whose doubt it read
    earlier: "Write | None"  # that it wrote over

    def history(self):
        return [self, *(self.earlier.history() if self.earlier else ())]


class Conversation:
    def __init__(self):
        self.calls = []
        self.kept = {}  # (name, key): the last write
        self.decisions = {}  # each approval, by its name
        self.requests = []  # for an operator's approval
        self.tallies = ()  # what counts hold beside the runs: earlier tries, and amounts added
        self.overdue = []  # the calls whose lease has ended since the last write
        self.now = self.reading = 0
        self.last_write = None  # None if it does not exist

    def see_clock(self, reading):
        """Its time never goes back, and never stands still while the clock runs."""
        self.now = reading if reading >= self.now else self.now + max(0, reading - self.reading)
        self.reading = reading

    def store_overdue(self):
        """A request that writes stores the ends of leases first, and they are then for good."""
        if self.overdue:
            self.last_write, self.overdue = self.overdue[-1].time, []
