"""Plays one conversation under both manifests, a step at a time."""

from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

from msgspec.structs import replace

from toollatch.authoring.compare.conversations import KINDS
from toollatch.authoring.coverage import Coverage
from toollatch.authoring.scenarios import START
from toollatch.authoring.steps import Difference, Player, Values, is_error
from toollatch.core._core import Listing
from toollatch.core.answers import Recorded, Verdict
from toollatch.errors import LatchError
from toollatch.rules import Rules

Answer: TypeAlias = tuple[Any, ...]
_REFUSED, _RETRIED, _ALLOWED = range(3)  # a retry has its run's key, so it cannot act twice


class Finding(NamedTuple):
    looser: bool  # NEW allows the last step and OLD does not; otherwise the reverse
    rule: str  # the one that does not
    by_error: bool  # its expression gave no answer
    why: str
    warnings: int  # of results that cannot be read, which make it less like a real conversation
    steps: list[Values]  # each with what NEW gives, as a scenario expects it


class Side(Player):
    """Writes each answer into the plan, which so becomes a scenario that passes."""

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules, START, None, Coverage(rules))
        self.latch._engine.forget_receiver(self.latch.toolset, "scenario")

    def take(self, step: Values) -> Values | None:
        """None if the step cannot be taken, as when there is no such run to end."""
        plan, self.verdict, self.recorded = dict(step), Verdict("", True), Recorded("")
        if plan.get("outcome") == "pending":
            plan.pop("result", None)
        self._groups = ()
        for kind in step.keys() & KINDS:  # shrinking may have taken it away
            with suppress(LatchError, Difference):
                self.play(kind, plan)
                return plan
        return None

    def answer(self) -> Answer:
        """What tells how far the last step got. Its second item is any error."""
        verdict, recorded = self.verdict, self.recorded
        error = verdict.cause or recorded.warnings
        return verdict.tool, error, verdict.rule, verdict.reason, recorded.outcome, self._groups

    def _answered(self, plan: Values, answer: Verdict | Recorded | Listing) -> None:
        if isinstance(answer, Listing):
            plan["unfinished"] = list(answer.unfinished)
            for tool in answer.unfinished[:1]:
                rule, why = f"{tool}.requiredBeforeFinish", f"'{tool}' has yet to run."
                self.verdict = Verdict("", False, rule=rule, message=why)
        elif isinstance(answer, Recorded):
            plan.update({"warns": ""} if answer.warnings else {})
            self.recorded = answer
        else:
            self.verdict = answer
            plan.update({"cause": ""} if answer.cause else {})
            if answer.reason:
                goes_ahead = answer.allowed or "record" in plan
                plan["reported" if goes_ahead else "refused"] = answer.reason
            if self._tries[answer.key]:
                plan["try"] = self._tries[answer.key] + 1
                why = "It is only another try of the earlier run, under the same key."
                self.verdict = replace(answer, rule=f"{answer.tool}.idempotentFor", message=why)
        super()._answered(plan, answer)


class Sides:
    def __init__(self, old: Rules, new: Rules, intent: bool) -> None:
        self.old, self.new, self._intent = Side(old), Side(new), intent

    def restart(self) -> None:
        self.old.restart(START)
        self.new.restart(START)
        self.played: list[Values] = []

    def take(self, step: Values) -> Finding | None:
        """After a finding their histories differ, so the conversation cannot go on."""
        if (new := self.new.take(step)) is not None:
            self.played.append(new)
        self.answer = self.new.answer()
        if self._intent and (new is None or "refused" in new):
            return None  # an intent leaves much unsaid, and what NEW refuses never ran
        old = self.old.take(step)
        self.answer += self.old.answer()
        if old is None or new is None or _rank(old) == _rank(new):
            return None
        if not (looser := _rank(new) > _rank(old)) and self._intent:
            return None
        verdict = (self.old if looser else self.new).verdict
        rule, why = verdict.rule or "unlisted", verdict.cause or verdict.message
        warnings = sum("warns" in plan for plan in self.played[:-1])
        return Finding(looser, rule, is_error(verdict), why, warnings, self.played)

    def first_finding(self, steps: list[Values]) -> Finding | None:
        self.restart()
        return next(filter(None, map(self.take, steps)), None)


def _rank(plan: Values) -> int:
    if "refused" in plan or plan.get("unfinished"):
        return _REFUSED
    return _RETRIED if "try" in plan else _ALLOWED
