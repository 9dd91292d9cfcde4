"""The steps of a scenario. Each does its part, and says how the result differs from the plan."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from msgspec import UNSET

from toollatch.api.conversation import Conversation
from toollatch.api.latch import Latch
from toollatch.core._core import Call, Settle
from toollatch.core.answers import Recorded, Verdict
from toollatch.core.kinds import Outcome, Reason

FIRST_CONVERSATION = "main"


class Difference(NamedTuple):
    what: str
    expected: str
    actual: str


@dataclass
class Clock:
    now: float

    def __call__(self) -> float:
        return self.now


@dataclass
class Stage:
    """What the steps of one scenario share."""

    latch: Latch
    clock: Clock
    conversation: str = FIRST_CONVERSATION
    context: str | None = None  # for conversations that have none of their own
    contexts: dict[str, str] = field(default_factory=dict)
    runs: dict[tuple[str, str], tuple[str, Call]] = field(default_factory=dict)  # by their labels

    def chat(self, context: str | None = None) -> Conversation:
        context = context or self.contexts.get(self.conversation, self.context)
        return self.latch.conversation(self.conversation, context=context)

    def fork(self, name: str) -> None:
        """The copy's runs have new ids, and keep their labels."""
        chat = self.chat()
        pairs = zip(chat.history(), chat.fork(name).history(), strict=True)
        copies = {original.id: copy.id for original, copy in pairs}
        for (conversation, label), (run, call) in list(self.runs.items()):
            if conversation == self.conversation:
                self.runs[name, label] = copies[run], call


class Step(Protocol):
    def play(self, stage: Stage) -> Difference | None: ...


class Ending(NamedTuple):
    """How a run is recorded, and what must come of that."""

    outcome: Outcome
    result: str | None
    stored: Outcome | None
    warns: str | None  # None if there must be no warning

    def record(self, chat: Conversation, run: str | None, call: Call) -> Recorded:
        result = UNSET if self.result is None else self.result
        if run is None:
            return chat.record(call, self.outcome, result=result)
        return chat.record(run, self.outcome, result=result, arguments=call.arguments)

    def compare(self, what: str, recorded: Recorded) -> Difference | None:
        if difference := _compare_errors(what, "warning", self.warns, "; ".join(recorded.warnings)):
            return difference
        stored = recorded.outcome or self.outcome
        if self.stored and self.stored is not stored:
            return Difference(what, *(f"stored: {o.name.lower()}" for o in (self.stored, stored)))
        return None


class Expected(NamedTuple):
    """What a verdict must say."""

    allowed: bool
    reason: Reason | None
    because: tuple[str, ...] | None
    message: str
    rule: str | None
    cause: str | None  # None if no expression may fail
    earlier: str | Literal[False] | None  # False if there must be no earlier result

    def compare(self, what: str, allowed: bool, verdict: Verdict) -> Difference | None:
        if (allowed, verdict.reason) != (self.allowed, self.reason):
            expected = _verdict_text(self.allowed, self.reason)
            return Difference(
                what, expected, _verdict_text(allowed, verdict.reason) + _why(verdict)
            )
        cause = verdict.cause and f"{verdict.rule}: {verdict.cause}"
        if difference := _compare_errors(what, "failed expression", self.cause, cause):
            return difference
        if self.rule not in (None, verdict.rule):
            return Difference(what, f"rule: {self.rule}", f"rule: {verdict.rule or 'none'}")
        if self.because is not None and set(self.because) != set(verdict.tools):
            return Difference(
                what, _names("because", self.because), _names("because", verdict.tools)
            )
        if self.message not in verdict.message:
            return Difference(what, f"a message with: {self.message}", verdict.message)
        if self.earlier is not None and _earlier(self.earlier) != _earlier(verdict.result):
            return Difference(what, _earlier(self.earlier), _earlier(verdict.result))
        return None


class PlannedCall(NamedTuple):
    call: Call
    label: str
    expected: Expected
    ending: Ending | None  # None leaves it pending


class Turn(NamedTuple):
    """Calls that are admitted together, and then ended."""

    calls: tuple[PlannedCall, ...]
    context: str | None

    def play(self, stage: Stage) -> Difference | None:
        chat = stage.chat(self.context)
        verdicts = chat.admit_all(planned.call for planned in self.calls)
        for number, (planned, verdict) in enumerate(zip(self.calls, verdicts, strict=True), 1):
            call, label, expected, ending = planned
            what = f"call {number}, {call.tool}" if len(self.calls) > 1 else f"call {call.tool}"
            if verdict.reason == Reason.CONDITION_FAILED != expected.reason and not verdict.cause:
                [again] = chat.admit_all([call], dry_run=True)  # says which part is false
                verdict = again if again.rule == verdict.rule else verdict
            difference = expected.compare(what, verdict.allowed, verdict)
            if verdict.allowed and not difference:
                stage.runs[stage.conversation, label] = verdict.run, call
                difference = ending and ending.compare(what, ending.record(chat, verdict.run, call))
            if difference:
                return difference
        return None


class Happened(NamedTuple):
    """An event, or a call that was never admitted."""

    planned: PlannedCall
    ending: Ending
    context: str | None

    def play(self, stage: Stage) -> Difference | None:
        call, label, expected, _ = self.planned
        recorded = self.ending.record(stage.chat(self.context), None, call)
        stage.runs[stage.conversation, label] = recorded.run, call
        verdict = Verdict("", True) if recorded.violation is None else recorded.violation
        what = f"record {call.tool}"
        return expected.compare(what, True, verdict) or self.ending.compare(what, recorded)


class End(NamedTuple):
    label: str
    ending: Ending
    context: str | None

    def play(self, stage: Stage) -> Difference | None:
        run, call = stage.runs[stage.conversation, self.label]
        recorded = self.ending.record(stage.chat(self.context), run, call)
        return self.ending.compare(f"end {self.label}", recorded)


class Settlement(NamedTuple):
    """An operator says how a run ended. There is no result, and `failsWhen` has no say."""

    label: str
    ending: Ending

    def play(self, stage: Stage) -> Difference | None:
        run, _ = stage.runs[stage.conversation, self.label]
        request = Settle(stage.latch.toolset, stage.conversation, run, self.ending.outcome)
        return self.ending.compare(f"settle {self.label}", stage.latch._execute(request))


class Switch(NamedTuple):
    """Goes on in this conversation, which is new or, with `fork`, a copy of the current one."""

    conversation: str
    context: str | None
    fork: bool = False

    def play(self, stage: Stage) -> None:
        context = self.context
        if self.fork:
            stage.fork(self.conversation)
            context = context or stage.contexts.get(stage.conversation)
        stage.conversation = self.conversation
        if context:
            stage.contexts[self.conversation] = context


class Wait(NamedTuple):
    seconds: float

    def play(self, stage: Stage) -> None:
        stage.clock.now += self.seconds


class Clear(NamedTuple):
    tools: tuple[str, ...] | None  # None for all

    def play(self, stage: Stage) -> None:
        if self.tools is None:
            stage.chat().reset_all()
        else:
            stage.chat().reset(*self.tools)


class Look(NamedTuple):
    """What a query must answer. `available` and `unfinished` are whole lists, in any order."""

    available: tuple[str, ...] | None = None
    unfinished: tuple[str, ...] | None = None
    listed: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    context: str | None = None

    def play(self, stage: Stage) -> Difference | None:
        listing = stage.chat(self.context).query(explain=True)
        for key, expected, actual in (
            ("available", self.available, listing.available),
            ("unfinished", self.unfinished, listing.unfinished),
        ):
            if expected is not None and (odd := set(expected) ^ set(actual)):
                missing = _names("missing", tuple(name for name in expected if name in odd))
                extra = _names("extra", tuple(name for name in actual if name in odd))
                causes = (_why(v) for v in listing.hidden if v.cause and v.tool in odd)
                found = f"{_names(key, actual)} ({missing}; {extra}){''.join(causes)}"
                return Difference("query", _names(key, expected), found)
        why = {verdict.tool: _why(verdict) for verdict in listing.hidden}
        for name in self.listed:
            if name not in listing:
                return Difference(
                    "query", f"{name} listed", "hidden" + why.get(name, " (it is no tool)")
                )
        for name in self.hidden:
            if name in listing:
                return Difference("query", f"{name} hidden", "listed")
        return None


def planned_calls(step: Step) -> tuple[PlannedCall, ...]:
    if isinstance(step, Happened):
        return (step.planned,)
    return step.calls if isinstance(step, Turn) else ()


def _compare_errors(what: str, kind: str, expected: str | None, actual: str) -> Difference | None:
    """A broken expression refuses too, so it would otherwise pass for a rule that works."""
    if expected is None:
        return Difference(what, f"no {kind}", actual) if actual else None
    if actual and expected in actual:
        return None
    return Difference(what, f"a {kind}" + (expected and f" with: {expected}"), actual or "none")


def _why(verdict: Verdict) -> str:
    said = f"{verdict.rule}: {verdict.cause}" if verdict.cause else verdict.message
    return f" ({said})" if said else ""


def _earlier(result: str | Literal[False] | None) -> str:
    """The same text for results that are equal as JSON."""
    if not isinstance(result, str):
        return "no earlier result"
    with suppress(ValueError):
        result = json.dumps(json.loads(result), sort_keys=True, ensure_ascii=False)
    return f"earlier: {result}"


def _verdict_text(allowed: bool, reason: Reason | None) -> str:
    if reason is None:
        return "allowed"
    return f"{'reported' if allowed else 'refused'}: {reason.name}"


def _names(key: str, names: tuple[str, ...]) -> str:
    return f"{key}: [{', '.join(names)}]"
