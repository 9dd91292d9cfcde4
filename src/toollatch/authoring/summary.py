"""What a replay found, over all its conversations. It holds no argument and no result."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

from toollatch.authoring.replay import ReplayedCall
from toollatch.authoring.steps import is_error
from toollatch.authoring.turns import Trace

_MAX_WARNINGS = 100  # different ones, of each kind

Finding: TypeAlias = dict[str, Any]  # as `--json` has it: what was found, how often, and where
Findings: TypeAlias = dict[object, Finding]


@dataclass
class Summary:
    examples_kept: int
    conversations: int = 0
    conversations_refused: int = 0
    calls: int = 0
    calls_without_result: int = 0
    refusals: Findings = field(default_factory=dict)
    # What groups in shadow mode would have refused.
    reports: Findings = field(default_factory=dict)
    # Expressions that gave no answer, whether they judged a call or read its result.
    expression_errors: Findings = field(default_factory=dict)
    # What the recording left unclear, or what could not be judged.
    warnings: Findings = field(default_factory=dict)

    def add(self, trace: Trace, calls: list[ReplayedCall]) -> None:
        self.conversations += 1
        self.conversations_refused += any(c.verdict.reason and not c.shadowed for c in calls)
        self.calls += len(calls)
        for notice, place in trace.notices:
            _warn(self.warnings, "warning", notice, place._asdict())
        for number, call in enumerate(calls, 1):
            recorded, verdict = call.recorded, call.verdict
            self.calls_without_result += recorded.ending is None
            for notice in call.notices:
                _warn(self.warnings, "warning", notice, recorded.place._asdict())
            if not (verdict.reason or call.errors):
                continue
            example = {"conversation": trace.id, **recorded.place._asdict(), "call": number}
            example |= {key: getattr(verdict, key) for key in ("tools", "message", "rule", "cause")}
            if verdict.reason:
                findings = self.reports if call.shadowed else self.refusals
                new = {"tool": verdict.tool, "reason": verdict.reason.name, "count": 0}
                found = findings.setdefault((verdict.tool, verdict.reason), new | {"examples": []})
                found["count"] += 1
                if found["count"] <= self.examples_kept:
                    found["examples"].append(example)
            causes = [f"{verdict.rule}: {verdict.cause}"] if is_error(verdict) else []
            for error in (*causes, *call.errors):
                _warn(self.expression_errors, "error", error, example)

    def report(self) -> dict[str, Any]:
        """As `--json` has it."""
        report = {k: commonest(v) if isinstance(v, dict) else v for k, v in vars(self).items()}
        del report["examples_kept"]
        totals = {"refused": self.refusals.values(), "reported": self.reports.values()}
        return report | {key: sum(found["count"] for found in totals[key]) for key in totals}


def commonest(findings: Findings) -> list[Finding]:
    return sorted(findings.values(), key=lambda finding: -finding["count"])


def _warn(findings: Findings, key: str, text: str, where: object) -> None:
    if text in findings or len(findings) < _MAX_WARNINGS:
        found: Finding = findings.setdefault(text, {key: text, "count": 0, "first": where})
        found["count"] += 1
