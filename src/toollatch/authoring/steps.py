"""The steps of a scenario. Each does its part, and says how the result differs from the plan."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from toollatch.api.conversation import Conversation
from toollatch.core.answers import Verdict
from toollatch.core.call import Call
from toollatch.core.kinds import Outcome, Reason


class Difference(NamedTuple):
    what: str
    expected: str
    actual: str


@dataclass
class Clock:
    now: float = 0.0

    def __call__(self) -> float:
        return 1e9 + self.now


@dataclass
class Stage:
    """What the steps of one scenario share."""

    chat: Conversation
    clock: Clock
    runs: dict[str, str] = field(default_factory=dict)  # by label


class Step(Protocol):
    def play(self, stage: Stage) -> Difference | None: ...


class PlannedCall(NamedTuple):
    call: Call
    label: str
    outcome: Outcome | None  # None leaves it pending
    allowed: bool
    reason: Reason | None
    because: tuple[str, ...] | None
    message: str

    def compare(self, verb: str, allowed: bool, verdict: Verdict) -> Difference | None:
        what = f"{verb} {self.call.tool}"
        if (allowed, verdict.reason) != (self.allowed, self.reason):
            why = f" ({verdict.message})" if verdict.message else ""
            expected = _verdict_text(self.allowed, self.reason)
            return Difference(what, expected, _verdict_text(allowed, verdict.reason) + why)
        if self.because is not None and set(self.because) != set(verdict.tools):
            return Difference(
                what, _names("because", self.because), _names("because", verdict.tools)
            )
        if self.message not in verdict.message:
            return Difference(what, f"a message with: {self.message}", verdict.message)
        return None


class Turn(NamedTuple):
    """Calls that are admitted together, and then ended."""

    calls: tuple[PlannedCall, ...]

    def play(self, stage: Stage) -> Difference | None:
        verdicts = stage.chat.admit_all(planned.call for planned in self.calls)
        for number, (planned, verdict) in enumerate(zip(self.calls, verdicts, strict=True), 1):
            verb = f"call {number}," if len(self.calls) > 1 else "call"
            if difference := planned.compare(verb, verdict.allowed, verdict):
                return difference
            if verdict.allowed:
                stage.runs[planned.label] = verdict.run
                if planned.outcome:
                    stage.chat.record(verdict.run, planned.outcome)
        return None


class Happened(NamedTuple):
    """An event, or a call that was never admitted."""

    planned: PlannedCall
    outcome: Outcome

    def play(self, stage: Stage) -> Difference | None:
        recorded = stage.chat.record(self.planned.call, self.outcome)
        stage.runs[self.planned.label] = recorded.run
        verdict = Verdict("", True) if recorded.violation is None else recorded.violation
        return self.planned.compare("record", True, verdict)


class End(NamedTuple):
    label: str
    outcome: Outcome

    def play(self, stage: Stage) -> None:
        stage.chat.record(stage.runs[self.label], self.outcome)


class Wait(NamedTuple):
    seconds: float

    def play(self, stage: Stage) -> None:
        stage.clock.now += self.seconds


class Clear(NamedTuple):
    tools: tuple[str, ...] | None  # None for all

    def play(self, stage: Stage) -> None:
        if self.tools is None:
            stage.chat.reset_all()
        else:
            stage.chat.reset(*self.tools)


class Look(NamedTuple):
    """What a query must answer. `available` and `unfinished` are whole lists, in any order."""

    available: tuple[str, ...] | None = None
    unfinished: tuple[str, ...] | None = None
    listed: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()

    def play(self, stage: Stage) -> Difference | None:
        listing = stage.chat.query(explain=True)
        for key, expected, actual in (
            ("available", self.available, listing.available),
            ("unfinished", self.unfinished, listing.unfinished),
        ):
            if expected is not None and (odd := set(expected) ^ set(actual)):
                missing = _names("missing", tuple(name for name in expected if name in odd))
                extra = _names("extra", tuple(name for name in actual if name in odd))
                found = f"{_names(key, actual)} ({missing}; {extra})"
                return Difference("query", _names(key, expected), found)
        why = {verdict.tool: verdict.message for verdict in listing.hidden}
        for name in self.listed:
            if name not in listing:
                return Difference(
                    "query", f"{name} listed", f"hidden ({why.get(name, 'an event')})"
                )
        for name in self.hidden:
            if name in listing:
                return Difference("query", f"{name} hidden", "listed")
        return None


def _verdict_text(allowed: bool, reason: Reason | None) -> str:
    if reason is None:
        return "allowed"
    return f"{'reported' if allowed else 'refused'}: {reason.name}"


def _names(key: str, names: tuple[str, ...]) -> str:
    return f"{key}: [{', '.join(names)}]"
