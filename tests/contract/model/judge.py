"""The rules as the manual states them. Every question scans the history: nothing is cached."""

from dataclasses import dataclass

from tests.contract.model.arguments import ABSENT, Unreadable, argument, compared
from toollatch.core.kinds import Outcome, Reason
from toollatch.rules import Rerun, Tool

SUCCEEDED, FAILED, UNKNOWN = Outcome.SUCCEEDED, Outcome.FAILED, Outcome.UNKNOWN
ANY_CALL = None  # in place of arguments: a Query asks about a tool, not about one call
NO_REASON = (None, ())


def microseconds(seconds):
    return round(seconds * 1_000_000)


@dataclass
class Run:
    id: str
    tool: str
    arguments: dict | Unreadable
    request: tuple | None  # what a retry would know it by
    started: int  # before and after go by the order of facts, not by the clock
    time: int  # of its end or, while it is pending, of its start
    ended: int | None = None
    outcome: Outcome | None = None
    reset: bool = False

    @property
    def pending(self):
        return self.outcome is None


def names(references):
    return tuple(dict.fromkeys(reference.tool for reference in references))


class Judge:
    """One history, under one set of rules, at one time."""

    def __init__(self, rules, runs, now):
        self.rules = rules
        self.tools = {tool.name: tool for tool in rules.tools}
        self.runs = runs
        self.now = now

    def tool(self, name):
        return self.tools.get(name) or Tool(name)

    def runs_of(self, name):
        return [run for run in self.runs if run.tool == name]

    def matching(self, references, arguments):
        return [
            run
            for reference in references
            for run in self.runs_of(reference.tool)
            if arguments is ANY_CALL
            or all(
                argument(arguments, ours) == argument(run.arguments, theirs)
                for ours, theirs in reference.same
            )
        ]

    def outlived(self, run, duration):
        return duration is not None and self.now >= run.time + microseconds(duration)

    # What a run does.

    def grants(self, run):
        tool = self.tool(run.tool)
        if run.outcome != SUCCEEDED or run.reset or self.outlived(run, tool.valid_for):
            return False
        return not any(
            other.outcome != FAILED and (other.pending or other.ended > run.started)
            for other in self.matching(tool.undone_by, run.arguments)
        )

    def counts(self, run):
        if run.pending:
            return True
        tool = self.tool(run.tool)
        if run.outcome == FAILED or run.reset or self.outlived(run, tool.rerun_window):
            return False
        return not any(
            other.outcome == SUCCEEDED and other.ended > run.started
            for other in self.matching(tool.rerun_after, run.arguments)
        )

    def blocks(self, run):
        if run.pending:
            return True
        tool = self.tool(run.tool)
        if run.outcome == FAILED or run.reset or self.outlived(run, tool.valid_for):
            return False
        return not any(
            other.outcome == SUCCEEDED and other.started > run.ended
            for other in self.matching(tool.undone_by, run.arguments)
        )

    def lease_is_over(self, run):
        leased = run.pending and not self.tool(run.tool).long_running
        return leased and self.outlived(run, self.rules.lease)

    # What stands in a call's way.

    def at_run_limit(self, tool):
        limit = 1 if tool.rerun == Rerun.DISABLED else tool.max_runs
        return limit is not None and sum(map(self.counts, self.runs_of(tool.name))) >= limit

    def repeats(self, tool, arguments):
        return tool.rerun == Rerun.DIFFERENT_PARAMETERS and any(
            compared(tool, run.arguments) == compared(tool, arguments) and self.counts(run)
            for run in self.runs_of(tool.name)
        )

    def blockers(self, tool, arguments):
        return [
            reference
            for reference in tool.blocked_by
            if not (arguments is ANY_CALL and reference.same)
            and any(map(self.blocks, self.matching([reference], arguments)))
        ]

    def candidates(self, alternatives, arguments):
        """The runs that could meet a prerequisite. An absent argument never meets one."""
        usable = [
            reference
            for reference in alternatives
            if arguments is ANY_CALL
            or all(argument(arguments, ours) is not ABSENT for ours, _ in reference.same)
        ]
        return self.matching(usable, arguments)

    def obstacle(self, tool, arguments, approved=True):
        """The first reason that applies, and the tools that it names."""
        if isinstance(arguments, Unreadable):
            return Reason.BAD_ARGUMENTS, ()
        if self.at_run_limit(tool):
            return Reason.RUN_LIMIT, ()
        if arguments is not ANY_CALL and self.repeats(tool, arguments):
            return Reason.SAME_PARAMETERS, ()
        if blockers := self.blockers(tool, arguments):
            return Reason.BLOCKED, names(blockers)
        unmet = [
            alternatives
            for alternatives in tool.prerequisites
            if not any(map(self.grants, self.candidates(alternatives, arguments)))
        ]
        if unmet:
            running = all(
                any(run.pending for run in self.candidates(alternatives, arguments))
                for alternatives in unmet
            )
            reason = Reason.PREREQUISITES_RUNNING if running else Reason.PREREQUISITES_MISSING
            return reason, names(reference for alternatives in unmet for reference in alternatives)
        if tool.needs_approval and not approved:
            return Reason.APPROVAL_NEEDED, ()
        return NO_REASON

    def on_call(self, name, arguments, approved, *, recorded=False):
        known = name in self.tools or (name and self.rules.unlisted_allowed)
        if not known or (self.tool(name).event and not recorded):
            return Reason.UNKNOWN_TOOL, ()
        return self.obstacle(self.tool(name), arguments, approved)

    def unfinished(self, tool):
        due = tool.required_before_finish and (
            not tool.required_after
            or any(run.tool in tool.required_after and run.outcome != FAILED for run in self.runs)
        )
        return due and not any(map(self.grants, self.runs_of(tool.name)))
