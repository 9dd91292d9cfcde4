"""The steps of a scenario. Each does its part, and says how the result differs from the plan."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NamedTuple

from msgspec import UNSET

from toollatch.api.conversation import Conversation
from toollatch.api.latch import Latch
from toollatch.core._core import Call, Settle
from toollatch.core.answers import Recorded, Verdict
from toollatch.core.kinds import Outcome, Reason
from toollatch.errors import LatchError
from toollatch.rules import Rules

FIRST_CONVERSATION = "main"


class Difference(NamedTuple):
    what: str
    expected: str
    actual: str


class PlannedEnd(NamedTuple):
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
    end: PlannedEnd | None  # None leaves it pending


class Step(NamedTuple):
    where: str  # in the file
    play: Callable[["Player"], Difference | None]
    context: str | None
    calls: list[PlannedCall]


class Player:
    """Plays one scenario on a latch of its own. Each kind of step is a method."""

    def __init__(self, rules: Rules, start: float, context: str | None) -> None:
        self._now = start
        self.latch = Latch(state="memory", clock=lambda: self._now)
        self.latch.register(rules)
        self._conversation = FIRST_CONVERSATION
        self._context = context  # for conversations that have none of their own
        self._contexts: dict[str, str] = {}
        self._runs: dict[tuple[str, str], tuple[str, Call]] = {}  # by conversation and label

    def play(self, step: Step) -> Difference | None:
        context = step.context or self._contexts.get(self._conversation, self._context)
        try:
            self._chat = self.latch.conversation(self._conversation, context=context)
            return step.play(self)
        except LatchError as error:
            return Difference("the step", "an answer", f"an error: {error}")

    def call(self, calls: list[PlannedCall]) -> Difference | None:
        """Admits the calls together, and then ends each."""
        chat = self._chat
        verdicts = chat.admit_all(planned.call for planned in calls)
        for number, (planned, verdict) in enumerate(zip(calls, verdicts, strict=True), 1):
            call, label, expected, end = planned
            what = f"call {number}, {call.tool}" if len(calls) > 1 else f"call {call.tool}"
            if verdict.reason == Reason.CONDITION_FAILED != expected.reason and not verdict.cause:
                [again] = chat.admit_all([call], dry_run=True)  # says which part is false
                verdict = again if again.rule == verdict.rule else verdict
            difference = expected.compare(what, verdict.allowed, verdict)
            if verdict.allowed and not difference:
                self._runs[self._conversation, label] = verdict.run, call
                difference = end and end.compare(what, end.record(chat, verdict.run, call))
            if difference:
                return difference
        return None

    def record(self, planned: PlannedCall, end: PlannedEnd) -> Difference | None:
        """An event, or a call that was never admitted."""
        recorded = end.record(self._chat, None, planned.call)
        self._runs[self._conversation, planned.label] = recorded.run, planned.call
        verdict = Verdict("", True) if recorded.violation is None else recorded.violation
        what = f"record {planned.call.tool}"
        return planned.expected.compare(what, True, verdict) or end.compare(what, recorded)

    def end(self, label: str, end: PlannedEnd) -> Difference | None:
        run, call = self._runs[self._conversation, label]
        return end.compare(f"end {label}", end.record(self._chat, run, call))

    def settle(self, label: str, end: PlannedEnd) -> Difference | None:
        """An operator says how a run ended. There is no result, and `failsWhen` has no say."""
        run, _ = self._runs[self._conversation, label]
        request = Settle(self.latch.toolset, self._conversation, run, end.outcome)
        return end.compare(f"settle {label}", self.latch._execute(request))

    def switch(self, conversation: str, context: str | None) -> None:
        self._conversation = conversation
        if context:
            self._contexts[conversation] = context

    def fork(self, name: str, context: str | None) -> None:
        """Goes on in a copy, whose runs have new ids and keep their labels."""
        pairs = zip(self._chat.history(), self._chat.fork(name).history(), strict=True)
        copies = {original.id: copy.id for original, copy in pairs}
        for (conversation, label), (run, call) in list(self._runs.items()):
            if conversation == self._conversation:
                self._runs[name, label] = copies[run], call
        self.switch(name, context or self._contexts.get(self._conversation))

    def wait(self, seconds: float) -> None:
        self._now += seconds

    def reset(self, tools: tuple[str, ...]) -> None:
        """With no tools, it resets all."""
        return self._chat.reset(*tools) if tools else self._chat.reset_all()

    def query(self, expected: dict[str, tuple[str, ...]]) -> Difference | None:
        """`available` and `unfinished` are whole lists, in any order."""
        listing = self._chat.query(explain=True)
        for key, actual in (("available", listing.available), ("unfinished", listing.unfinished)):
            if key in expected and (odd := set(expected[key]) ^ set(actual)):
                missing = _names("missing", tuple(name for name in expected[key] if name in odd))
                extra = _names("extra", tuple(name for name in actual if name in odd))
                causes = (_why(v) for v in listing.hidden if v.cause and v.tool in odd)
                found = f"{_names(key, actual)} ({missing}; {extra}){''.join(causes)}"
                return Difference("query", _names(key, expected[key]), found)
        why = {verdict.tool: _why(verdict) for verdict in listing.hidden}
        for name in expected.get("listed", ()):
            if name not in listing:
                reason = why.get(name, " (it is no tool)")
                return Difference("query", f"{name} listed", f"hidden{reason}")
        for name in expected.get("hidden", ()):
            if name in listing:
                return Difference("query", f"{name} hidden", "listed")
        return None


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
