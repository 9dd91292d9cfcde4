"""What a replay found, over all its conversations. It holds no argument and no result."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from toollatch.authoring.replay import ReplayedCall
from toollatch.authoring.turns import Place, Trace
from toollatch.core.kinds import Reason
from toollatch.core.wording import not_judged

_MAX_WARNINGS = 100  # different ones, of each kind
_Where = TypeVar("_Where")


class Example(NamedTuple):
    """Where to find a call."""

    conversation: str
    file: str
    line: int
    call: int  # from 1
    tools: tuple[str, ...]
    message: str
    rule: str
    cause: str


@dataclass
class Summary:
    examples_kept: int
    conversations: int = 0
    conversations_refused: int = 0
    conversations_without_times: int = 0
    calls: int = 0
    calls_without_result: int = 0
    stray_results: int = 0
    refusals: Counter[tuple[str, Reason]] = field(default_factory=Counter)
    examples: dict[tuple[str, Reason], list[Example]] = field(default_factory=dict)
    # What groups in shadow mode would have refused.
    reports: Counter[tuple[str, Reason]] = field(default_factory=Counter)
    report_examples: dict[tuple[str, Reason], list[Example]] = field(default_factory=dict)
    # Expressions that gave no answer, whether they judged a call or read its result.
    errors: Counter[str] = field(default_factory=Counter)
    first_errors: dict[str, Example] = field(default_factory=dict)
    # What the recording left unclear, or what could not be judged.
    notices: Counter[str] = field(default_factory=Counter)
    first_notices: dict[str, Place] = field(default_factory=dict)

    def add(self, trace: Trace, calls: list[ReplayedCall]) -> None:
        self.conversations += 1
        self.conversations_refused += any(c.verdict.reason and not c.shadowed for c in calls)
        self.conversations_without_times += bool(calls) and not any(
            call.recorded.call.time for call in calls
        )
        self.calls += len(calls)
        self.stray_results += trace.stray_results
        for notice, place in trace.notices:
            _count(self.notices, self.first_notices, notice, place)
        for number, call in enumerate(calls, 1):
            recorded, verdict = call.recorded, call.verdict
            self.calls_without_result += recorded.ending is None
            for notice in call.notices:
                _count(self.notices, self.first_notices, notice, recorded.place)
            if not (verdict.reason or call.errors):
                continue
            said = (verdict.tools, verdict.message, verdict.rule, verdict.cause)
            example = Example(trace.id, recorded.place.file, recorded.place.line, number, *said)
            if verdict.reason:
                kind = (verdict.tool, verdict.reason)
                (self.reports if call.shadowed else self.refusals)[kind] += 1
                examples = self.report_examples if call.shadowed else self.examples
                if len(kept := examples.setdefault(kind, [])) < self.examples_kept:
                    kept.append(example)
            # The cause of a call that is judged again may only say which part was false.
            is_error = verdict.cause and verdict.message == not_judged(verdict.tool)
            causes = [f"{verdict.rule}: {verdict.cause}"] if is_error else []
            for error in (*causes, *call.errors):
                _count(self.errors, self.first_errors, error, example)


def _count(counts: Counter[str], firsts: dict[str, _Where], text: str, where: _Where) -> None:
    if text in counts or len(counts) < _MAX_WARNINGS:
        counts[text] += 1
        firsts.setdefault(text, where)
