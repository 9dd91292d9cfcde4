"""Checks one tool's rules against each other."""

from toollatch.formats import fold
from toollatch.manifest.durations import format_duration
from toollatch.manifest.keys import TOOL_KEY_BY_FOLD
from toollatch.manifest.problems import Report, place
from toollatch.rules import Counts, Limit, Rerun, Tool

_CHANGE_VERDICTS = (
    "keep",
    "trust",
    "failsWhen",
    "keepResult",
    "isLongRunningTool",
    "requiredBeforeFinish",
)


def check_combinations(tool: Tool, lease: float, report: Report) -> None:
    _check_run_limits(tool, report)
    where = place(tool.name, "idempotentFor")
    if tool.idempotent_for and (tool.covers or tool.event):
        report.problem(where, "only a tool can pass a key on; put it on each tool that does")
    elif tool.idempotent_for and (tool.long_running or tool.idempotent_for <= lease):
        end = "this tool has none" if tool.long_running else f"it is {format_duration(lease)}"
        report.problem(where, f"a retry's lease must end while its key is honoured, and {end}")
    for limit in tool.limits:
        _check_limit(limit, place(tool.name, f"limits.{limit.name}"), report)
    if tool.when and not tool.covers:
        report.problem(
            place(tool.name, "when"),
            "it narrows a group, and needs 'covers'; a condition on this tool goes in 'require'",
        )
    if tool.arguments_from and not tool.covers:
        report.problem(place(tool.name, "argumentsFrom"), "it is for a group, and needs 'covers'")
    if tool.shadow and not tool.covers:
        report.problem(place(tool.name, "mode"), "move it beside 'tools', or write a group")
    for key in _CHANGE_VERDICTS if tool.shadow else ():
        if getattr(tool, TOOL_KEY_BY_FOLD[fold(key)].field):
            report.problem(place(tool.name, key), "a group in shadow mode may change no verdict")
    if tool.covers and tool.event:
        report.problem(place(tool.name), "it can be an event or a group, not both")
    if tool.read_only and tool.event:
        report.problem(place(tool.name, "readOnly"), "an event is no call that could change things")
    if tool.read_only and tool.covers and not tool.keep:
        report.warn(
            place(tool.name, "readOnly"),
            "on a group it says only that the group's own 'keep' is a look-up; put it on each tool",
        )


def is_limited(tool: Tool) -> bool:
    return tool.rerun is not Rerun.ALLOWED or tool.max_runs is not None


def _check_run_limits(tool: Tool, report: Report) -> None:
    if tool.compare_parameters and tool.ignore_parameters:
        report.problem(place(tool.name), "give compareParameters or ignoreParameters, not both")
    if tool.rerun is not Rerun.DIFFERENT_PARAMETERS and (
        tool.compare_parameters or tool.ignore_parameters
    ):
        key = "compareParameters" if tool.compare_parameters else "ignoreParameters"
        report.problem(place(tool.name, key), "it needs rerun: allowedWithDifferentParameters")
    if tool.rerun is Rerun.DISABLED and (tool.max_runs or 1) > 1:
        report.problem(
            place(tool.name, "maxRuns"),
            f"{tool.max_runs} contradicts rerun: disabled, which allows one run; remove either",
        )
    if not is_limited(tool) and (tool.rerun_window or tool.rerun_after):
        report.warn(
            place(tool.name, "rerunWindow" if tool.rerun_window else "rerunAfter"),
            "it lifts only rerun and maxRuns, and the tool has none of them",
        )


def _check_limit(limit: Limit, where: str, report: Report) -> None:
    if rule := TOOL_KEY_BY_FOLD.get(fold(limit.name)):
        report.problem(
            where, f"verdicts could not tell it from the rule {rule.name!r}; give it another name"
        )
    if not limit.max and limit.message:
        report.problem(where, "it has a 'message' but no 'max', and so would refuse nothing")
    if limit.actual and (not limit.sum or limit.counts is Counts.RUNNING):
        report.problem(
            where, "'actual' corrects the 'sum' of a run that has ended and still counts"
        )
    if limit.was and limit.start_afresh:
        report.problem(where, "'was' keeps the counts and 'startAfresh' lets them go; give one")
    if limit.window and limit.counts is Counts.RUNNING:
        report.warn(where, "'window' has no effect, since a run that has ended is not running")
    if not limit.sum and limit.fixed_max is not None and limit.fixed_max < 1:
        report.warn(where, "without 'sum' a call counts as 1, so none fits under this 'max'")
