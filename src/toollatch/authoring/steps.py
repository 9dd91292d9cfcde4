"""Plays the steps of a scenario, and says how the result differs from the plan."""

import json
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

from msgspec import UNSET

from toollatch.api.latch import Latch
from toollatch.core._core import Call, Settle
from toollatch.core.answers import Recorded, Verdict
from toollatch.core.kinds import Outcome, Reason
from toollatch.errors import NotFound
from toollatch.rules import Rules

Values: TypeAlias = dict[str, Any]  # by their keys in the file, as `StepReader` has read them


class Step(NamedTuple):
    where: str  # in the file
    kind: str  # the key that says what it does
    values: Values


class Difference(Exception):
    """Its arguments are what was checked, what was expected, and what came instead."""


class Player:
    """Plays one scenario on a latch of its own."""

    def __init__(self, rules: Rules, start: float, context: str | None) -> None:
        self._now = start
        self.latch = Latch(state="memory", clock=lambda: self._now)
        self.latch.register(rules)
        self._conversation = "main"
        self._context = context  # for conversations that have none of their own
        self._contexts: dict[str, str | None] = {}
        self._runs: dict[tuple[str, str], tuple[str, Call]] = {}  # by conversation and label

    def play(self, kind: str, values: Values) -> None:
        if kind == "conversation":
            self._conversation = values[kind]
        context = values.get("context", self._contexts.get(self._conversation, self._context))
        self._chat = self.latch.conversation(self._conversation, context=context)
        match kind:
            case "call" | "together":
                self._admit(values.get("together", [values]))
            case "record" | "user":
                self._record(values)
            case "end":
                self._end(f"end {values[kind]}", values[kind], values)
            case "settle":  # as an operator does: there is no result, and `failsWhen` has no say
                run, _ = self._run(values[kind])
                request = Settle(self.latch.toolset, self._conversation, run, _outcome(values))
                _check_end(f"settle {values[kind]}", values, self.latch._execute(request))
            case "wait":
                self._now += values[kind]
            case "reset":
                self._chat.reset(*values[kind])
            case "resetAll":
                self._chat.reset_all()
            case "fork":
                self._fork(values[kind])
                self._contexts[self._conversation] = context
            case "conversation" | "context":
                self._contexts[self._conversation] = context
            case _:
                self._query(values)

    def _admit(self, plans: list[Values]) -> None:
        """Admits the calls together, and then ends each."""
        calls = [_call(plan["call"], plan) for plan in plans]
        turn = zip(plans, calls, self._chat.admit_all(calls), strict=True)
        for number, (plan, call, verdict) in enumerate(turn, 1):
            what = f"call {number}, {call.tool}" if len(calls) > 1 else f"call {call.tool}"
            is_surprise = verdict.reason == Reason.CONDITION_FAILED != expected_reason(plan)
            if is_surprise and not verdict.cause:
                [again] = self._chat.admit_all([call], dry_run=True)  # says which part is false
                verdict = again if again.rule == verdict.rule else verdict
            _check_verdict(what, plan, verdict.allowed, verdict)
            if verdict.allowed:
                label = plan.get("as", call.tool)
                self._runs[self._conversation, label] = verdict.run, call
                if plan.get("outcome") != "pending":
                    self._end(what, label, plan)

    def _record(self, plan: Values) -> None:
        """An event, or a call that was never admitted."""
        call = _call(plan["record"], plan)
        recorded = self._chat.record(call, _outcome(plan), result=plan.get("result", UNSET))
        self._runs[self._conversation, plan.get("as", call.tool)] = recorded.run, call
        verdict = Verdict("", True) if recorded.violation is None else recorded.violation
        _check_verdict(f"record {call.tool}", plan, True, verdict)
        _check_end(f"record {call.tool}", plan, recorded)

    def _end(self, what: str, label: str, plan: Values) -> None:
        run, call = self._run(label)
        result = plan.get("result", UNSET)
        recorded = self._chat.record(run, _outcome(plan), result=result, arguments=call.arguments)
        _check_end(what, plan, recorded)

    def _run(self, label: str) -> tuple[str, Call]:
        if (self._conversation, label) not in self._runs:
            raise NotFound(f"no earlier step started a run called {label!r} here")
        return self._runs[self._conversation, label]

    def _fork(self, name: str) -> None:
        """Goes on in a copy, whose runs have new ids and keep their labels."""
        pairs = zip(self._chat.history(), self._chat.fork(name).history(), strict=True)
        copies = {original.id: copy.id for original, copy in pairs}
        for (conversation, label), (run, call) in list(self._runs.items()):
            if conversation == self._conversation:
                self._runs[name, label] = copies[run], call
        self._conversation = name

    def _query(self, expected: Values) -> None:
        """`available` and `unfinished` are whole lists, in any order."""
        listing = self._chat.query(explain=True)
        for key, actual in (("available", listing.available), ("unfinished", listing.unfinished)):
            if key in expected and (odd := set(expected[key]) ^ set(actual)):
                missing = _names("missing", tuple(name for name in expected[key] if name in odd))
                extra = _names("extra", tuple(name for name in actual if name in odd))
                causes = (_why(v) for v in listing.hidden if v.cause and v.tool in odd)
                found = f"{_names(key, actual)} ({missing}; {extra}){''.join(causes)}"
                raise Difference("query", _names(key, expected[key]), found)
        why = {verdict.tool: _why(verdict) for verdict in listing.hidden}
        for name in expected.get("listed", ()):
            if name not in listing:
                reason = why.get(name, " (it is no tool)")
                raise Difference("query", f"{name} listed", f"hidden{reason}")
        for name in expected.get("hidden", ()):
            if name in listing:
                raise Difference("query", f"{name} hidden", "listed")


def _call(tool: str, plan: Values) -> Call:
    approved, approval = plan.get("approved", False), plan.get("approval", "")
    return Call(tool, plan.get("arguments"), approved, approval=approval)


def _outcome(plan: Values) -> Outcome:
    return Outcome[plan.get("outcome", "succeeded").upper()]


def expected_reason(plan: Values) -> Any:
    return plan.get("refused", plan.get("reported"))


def _check_verdict(what: str, plan: Values, allowed: bool, verdict: Verdict) -> None:
    expected = _verdict_text("refused" not in plan, expected_reason(plan))
    if expected != (actual := _verdict_text(allowed, verdict.reason)):
        raise Difference(what, expected, actual + _why(verdict))
    cause = verdict.cause and f"{verdict.rule}: {verdict.cause}"
    _check_error(what, "failed expression", plan.get("cause"), cause)
    if "rule" in plan and plan["rule"] != verdict.rule:
        raise Difference(what, f"rule: {plan['rule']}", f"rule: {verdict.rule or 'none'}")
    if "because" in plan and set(plan["because"]) != set(verdict.tools):
        raise Difference(what, _names("because", plan["because"]), _names("because", verdict.tools))
    if "message" in plan and plan["message"] not in verdict.message:
        raise Difference(what, f"a message with: {plan['message']}", verdict.message)
    if "earlier" in plan and _earlier(plan["earlier"]) != _earlier(verdict.result):
        raise Difference(what, _earlier(plan["earlier"]), _earlier(verdict.result))


def _check_end(what: str, plan: Values, recorded: Recorded) -> None:
    _check_error(what, "warning", plan.get("warns"), "; ".join(recorded.warnings))
    stored = (recorded.outcome or _outcome(plan)).name.lower()
    if "stored" in plan and plan["stored"] != stored:
        raise Difference(what, f"stored: {plan['stored']}", f"stored: {stored}")


def _check_error(what: str, kind: str, expected: str | None, actual: str) -> None:
    """A broken expression refuses too, so it would otherwise pass for a rule that works."""
    if expected is None and actual:
        raise Difference(what, f"no {kind}", actual)
    if expected is not None and not (actual and expected in actual):
        raise Difference(what, f"a {kind}" + (expected and f" with: {expected}"), actual or "none")


def _why(verdict: Verdict) -> str:
    said = f"{verdict.rule}: {verdict.cause}" if verdict.cause else verdict.message
    return f" ({said})" if said else ""


def _earlier(result: str | None) -> str:
    """The same text for results that are equal as JSON."""
    if result is None:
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
