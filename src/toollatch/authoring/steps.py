"""Plays the steps of a scenario, and says how the result differs from the plan."""

import json
from collections import Counter
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

from msgspec import UNSET

from toollatch.api.latch import Latch
from toollatch.authoring.coverage import Coverage
from toollatch.core._core import Call, ExpireLeases, Inspect, Listing
from toollatch.core.answers import Recorded, Verdict
from toollatch.core.kinds import Outcome, Reason
from toollatch.core.wording import not_judged
from toollatch.errors import NotFound
from toollatch.rules import Rules

_NOTE = "in a scenario"  # what an operator must give for the record

Values: TypeAlias = dict[str, Any]  # by their keys in the file, as `StepReader` has read them


class Step(NamedTuple):
    where: str  # in the file
    kind: str  # the key that says what it does
    values: Values


class Difference(Exception):
    """Its arguments are what was checked, what was expected, and what came instead."""


class Player:
    """Plays one scenario on a latch of its own."""

    def __init__(self, rules: Rules, start: float, context: str | None, coverage: Coverage) -> None:
        self.latch = Latch(state="memory", clock=lambda: self._now)
        self.coverage = coverage
        self._context = context  # for conversations that have none of their own
        self.restart(start)
        self.latch.register(rules)
        self._announced()  # they are queued from here on

    def restart(self, start: float) -> None:
        """Forgets every conversation and count, which is quicker than compiling the rules again."""
        self.latch._engine.cache.clear()
        self._now, self._conversation = start, "main"
        self._read_to: Counter[str] = Counter()  # in each conversation's record
        self._contexts: dict[str, str | None] = {}
        self._runs: dict[tuple[str, str], tuple[str, Call]] = {}  # by conversation and label
        self._tries: Counter[str] = Counter()  # by a run's key
        self._requests: dict[tuple[str, str], str] = {}  # the latest, by conversation and tool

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
            case "settle":
                self._settle(values, context)
            case "approve" | "deny":
                self._decide(kind, values[kind], values.get("note", _NOTE))
            case "pause":  # not by the latch, which would log it as an incident
                self.latch._engine.pause(self.latch.toolset, values[kind], "", _NOTE)
            case "resume":
                self.latch._engine.resume(self.latch.toolset, values[kind])
            case "adjust":
                self._adjust(values[kind], values.get("per", ()), values["amount"])
            case "announced":
                _check_equal("the events", kind, sorted(values[kind]), self._announced())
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

    def _answered(self, plan: Values, answer: Verdict | Recorded | Listing) -> None:
        """Comes before the answer is held against the plan."""
        refusing = self.coverage.refusing
        if isinstance(answer, Listing):
            expected = [v for v in answer.hidden if v.tool in plan.get("hidden", ())]
            hidden = answer.hidden if "available" in plan else expected
            refusing.update(verdict.rule for verdict in hidden if not is_error(verdict))
            refusing.update(f"{tool}.requiredBeforeFinish" for tool in plan.get("unfinished", ()))
        elif isinstance(answer, Verdict) and answer.reason and not is_error(answer):
            refusing.add(answer.rule)
        elif isinstance(answer, Verdict) and not answer.reason:
            toolset, name = self.latch.toolset, self._conversation
            page = self.latch._engine.execute(Inspect(toolset, name, self._read_to[name]))
            self._read_to[name] = max(page.places, default=0)
            self._groups = getattr(page.entries[-1], "groups", ())  # those of the latest run
            self.coverage.allowing.update([answer.tool], self._groups)

    def _admit(self, plans: list[Values]) -> None:
        """Admits the calls together, and then ends each."""
        calls = [_call(plan["call"], plan) for plan in plans]
        turn = zip(plans, calls, self._chat.admit_all(calls), strict=True)
        for number, (plan, call, verdict) in enumerate(turn, 1):
            what = f"call {number}, {call.tool}" if len(calls) > 1 else f"call {call.tool}"
            self._answered(plan, verdict)
            is_surprise = verdict.reason == Reason.CONDITION_FAILED != expected_reason(plan)
            if is_surprise and not verdict.cause:
                [again] = self._chat.admit_all([call], dry_run=True)  # says which part is false
                verdict = again if again.rule == verdict.rule else verdict
            _check_verdict(what, plan, verdict.allowed, verdict)
            if verdict.approval:
                self._requests[self._conversation, call.tool] = verdict.approval
            if verdict.allowed:
                label = plan.get("as", call.tool)
                self._runs[self._conversation, label] = verdict.run, call
                self._tries[verdict.key] += 1
                _check_equal(what, "try", plan.get("try", 1), self._tries[verdict.key])
                if plan.get("outcome") != "pending":
                    self._end(what, label, plan)

    def _record(self, plan: Values) -> None:
        """An event, or a call that was never admitted."""
        call = _call(plan["record"], plan)
        recorded = self._chat.record(call, _outcome(plan), result=plan.get("result", UNSET))
        self._runs[self._conversation, plan.get("as", call.tool)] = recorded.run, call
        verdict = Verdict(call.tool, True) if recorded.violation is None else recorded.violation
        self._answered(plan, verdict)
        self._answered(plan, recorded)
        _check_verdict(f"record {call.tool}", plan, True, verdict)
        _check_end(f"record {call.tool}", plan, recorded)

    def _end(self, what: str, label: str, plan: Values) -> None:
        run, call = self._run(label)
        result = plan.get("result", UNSET)
        recorded = self._chat.record(run, _outcome(plan), result=result, arguments=call.arguments)
        self._answered(plan, recorded)
        _check_end(what, plan, recorded)

    def _run(self, label: str) -> tuple[str, Call]:
        if (self._conversation, label) not in self._runs:
            raise NotFound(f"no earlier step started a run called {label!r} here")
        return self._runs[self._conversation, label]

    def _settle(self, plan: Values, context: str | None) -> None:
        run, call = self._run(plan["settle"])
        found = {"result": plan.get("result"), "arguments": call.arguments, "context": context}
        given: Values = found if "result" in plan else {}
        warnings = self.latch.settle(self._conversation, run, _outcome(plan), note=_NOTE, **given)
        _check_error(f"settle {plan['settle']}", "warning", plan.get("warns"), "; ".join(warnings))

    def _decide(self, decision: str, tool: str, note: str) -> None:
        if not (request := self._requests.get((self._conversation, tool))):
            raise Difference(f"{decision} {tool}", "a request to an operator", "none")
        getattr(self.latch, decision)(request, note=note)

    def _adjust(self, limit: str, per: list[str], amount: str) -> None:
        limits = self.latch._engine.limits(self.latch.toolset)
        whose = "" if limit in (each.rule for each in limits if each.shared) else self._conversation
        self.latch.adjust(limit, *per, amount=amount, note=_NOTE, conversation=whose)

    def _announced(self) -> list[str]:
        """The types of the events since it was last asked."""
        engine, toolset, found = self.latch._engine, self.latch.toolset, dict[str, str]()
        engine.execute(ExpireLeases(toolset, self._conversation))
        while events := engine.take_events(toolset, "scenario", list(found)):
            found |= {event.id: event.data["type"] for event in events}
        return sorted(found.values())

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
        self._answered(expected, listing)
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
    sends_key = plan.get("sendsKey", True)
    return Call(tool, plan.get("arguments"), approved, approval=approval, sends_key=sends_key)


def _outcome(plan: Values) -> Outcome:
    return Outcome[plan.get("outcome", "succeeded").upper()]


def is_error(verdict: Verdict) -> bool:
    """The cause of a call that is judged again may only say which part was false."""
    return bool(verdict.cause) and verdict.message == not_judged(verdict.tool)


def expected_reason(plan: Values) -> Any:
    return plan.get("refused", plan.get("reported"))


def _check_verdict(what: str, plan: Values, allowed: bool, verdict: Verdict) -> None:
    expected = _verdict_text("refused" not in plan, expected_reason(plan))
    if expected != (actual := _verdict_text(allowed, verdict.reason)):
        raise Difference(what, expected, actual + _why(verdict))
    cause = verdict.cause and f"{verdict.rule}: {verdict.cause}"
    _check_error(what, "failed expression", plan.get("cause"), cause)
    _check_equal(what, "rule", plan.get("rule"), verdict.rule or "none")
    if "because" in plan and set(plan["because"]) != set(verdict.tools):
        raise Difference(what, _names("because", plan["because"]), _names("because", verdict.tools))
    if "message" in plan and plan["message"] not in verdict.message:
        raise Difference(what, f"a message with: {plan['message']}", verdict.message)
    if "earlier" in plan and _earlier(plan["earlier"]) != _earlier(verdict.result):
        raise Difference(what, _earlier(plan["earlier"]), _earlier(verdict.result))


def _check_end(what: str, plan: Values, recorded: Recorded) -> None:
    _check_error(what, "warning", plan.get("warns"), "; ".join(recorded.warnings))
    stored = (recorded.outcome or _outcome(plan)).name.lower()
    _check_equal(what, "stored", plan.get("stored"), stored)
    _check_equal(what, "retryable", plan.get("retryable"), recorded.retryable)


def _check_equal(what: str, key: str, expected: object, actual: object) -> None:
    """With None, anything will do."""
    if expected is not None and str(expected) != str(actual):
        raise Difference(what, f"{key}: {expected}", f"{key}: {actual}")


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
