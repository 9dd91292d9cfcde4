"""What the model remembers of a conversation."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from tests.contract.model.arguments import Arguments
from tests.contract.model.expressions import ERROR
from toollatch.core.kinds import Outcome

SUCCEEDED, FAILED, UNKNOWN = Outcome.SUCCEEDED, Outcome.FAILED, Outcome.UNKNOWN
EVERY_NAME = object()
EVERY_KEY = object()


class Take(NamedTuple):
    """What a call took from one count."""

    entry: str  # the tool or group that has the limit
    counts: tuple  # which limit's, as `counts_of` names them
    per: tuple
    amount: Fraction


@dataclass(eq=False)
class Invocation:
    """An admitted or recorded call. It is a run of its tool, and of each group that covers it."""

    id: str
    tool: str
    arguments: Arguments
    request: tuple | None  # what a retry would know it by
    started: int  # before and after go by the order of facts, not by the clock
    time: int  # of its end or, while it is pending, of its start
    groups: tuple[str, ...] = ()  # that covered it when it started
    takes: tuple[Take, ...] = ()
    ended: int | None = None
    outcome: Outcome | None = None
    group_outcomes: dict = field(default_factory=dict)  # where a group's differs from a success
    cleared: frozenset = frozenset()  # the names under which it was reset
    result: str | None = None
    result_kept: int = 0  # when, in the order of facts
    approved: bool = False
    lease_ends: int | None = None  # until a Record ends it

    @property
    def pending(self):
        return self.outcome is None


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


class Conversation:
    def __init__(self):
        self.calls = []
        self.kept = {}  # (name, key): (value or ERROR, the run that wrote it)
        self.now = self.reading = 0
        self.last_write = None  # None if it does not exist
        self.deleted = False  # then only its clock is left
        self.refusals = 0  # since the last run

    def see_clock(self, reading):
        """Its time never goes back, and never stands still while the clock runs."""
        self.now = reading if reading >= self.now else self.now + max(0, reading - self.reading)
        self.reading = reading

    def keep(self, name, key, value, run):
        if key is EVERY_KEY:
            self.kept = {place: held for place, held in self.kept.items() if place[0] != name}
        self.kept[name, key] = value, run

    def read(self, name, key):
        value, _ = self.kept.get((name, key)) or self.kept.get((name, EVERY_KEY)) or (None, None)
        if value is ERROR:
            raise LookupError(name)
        return value

    def drop_cleared_values(self):
        self.kept = {place: held for place, held in self.kept.items() if not held[1].reset}
