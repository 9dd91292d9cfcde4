"""Checks what the tools say about each other, in time proportional to the manifest."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from toollatch.manifest.keys import TOOL_KEYS
from toollatch.manifest.kinds import Key, given
from toollatch.manifest.problems import Report, listed, place
from toollatch.manifest.spelling import Suggester
from toollatch.manifest.tool import Entry, is_limited
from toollatch.rules import Reference, Tool
from toollatch.text import quoted


def check_relations(entries: Mapping[str, Entry], report: Report) -> None:
    tools = {name: entry.tool for name, entry in entries.items()}
    names = Suggester(tools)
    for entry in entries.values():
        _check_references(entry, entries, names, report)
    _check_reachable(tools, report)
    _warn_of_dead_ends(tools, report)


def references_of(tool: Tool) -> Iterator[tuple[Key, Reference]]:
    """Each reference that a tool makes, with the key that it stands under."""
    for key, value in given(tool, TOOL_KEYS):
        for reference in key.kind.references(value):
            yield key, reference


def _check_references(
    entry: Entry, entries: Mapping[str, Entry], names: Suggester, report: Report
) -> None:
    tool = entry.tool

    def check_argument(key: str, owner: Entry, argument: str) -> None:
        if owner.arguments is not None and argument not in owner.arguments:
            shown = report.problem_count < 50  # a hint costs a pass over the schema
            report.problem(
                place(tool.name, key),
                f"the schema of {quoted(owner.tool.name)} has no argument {quoted(argument)}"
                + (Suggester(owner.arguments).hint(argument) if shown else ""),
            )

    for argument in tool.compare_parameters:
        check_argument("compareParameters", entry, argument)
    for argument in tool.ignore_parameters:
        check_argument("ignoreParameters", entry, argument)
    for rule, reference in references_of(tool):
        key, other = rule.name, entries.get(reference.tool)
        if other is None:
            missing = f"there is no tool {quoted(reference.tool)}{names.hint(reference.tool)}"
            report.problem(place(tool.name, key), missing)
        elif other is entry and key in ("undoneBy", "rerunAfter"):
            report.problem(place(tool.name, key), "it can name only other tools, not this one")
        else:
            for ours, theirs in reference.same:
                check_argument(key, entry, ours)
                if other is not entry or theirs != ours:
                    check_argument(key, other, theirs)


def _check_reachable(tools: Mapping[str, Tool], report: Report) -> None:
    """Names each cycle of prerequisites that no `anyOf` leads out of."""
    stuck = _never_runnable(tools)
    visited: set[str] = set()
    for name in stuck:
        # Every stuck tool waits for another, so a walk ends in a cycle or in an earlier walk.
        path: list[str] = []
        while name not in visited:
            visited.add(name)
            path.append(name)
            name = stuck[name]
        if name in path:
            cycle = [*path[path.index(name) :], name]
            report.problem(
                place(name, "prerequisites"), f"it can never run: {listed(cycle, ' needs ')}"
            )


def _never_runnable(tools: Mapping[str, Tool]) -> dict[str, str]:
    """The tools that can never run, each with another such tool that it waits for."""
    unmet: dict[str, dict[int, str]] = {name: {} for name in tools}
    waiting: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
    for name, tool in tools.items():
        for number, group in enumerate(tool.prerequisites):
            if all(reference.tool in tools for reference in group):  # else it is reported already
                unmet[name][number] = group[0].tool
                for reference in group:
                    waiting[reference.tool].append((name, number))
    runnable = [name for name in tools if not unmet[name]]
    while runnable:
        for name, number in waiting[runnable.pop()]:
            if unmet[name].pop(number, None) is not None and not unmet[name]:
                runnable.append(name)
    return {name: next(iter(groups.values())) for name, groups in unmet.items() if groups}


def _warn_of_dead_ends(tools: Mapping[str, Tool], report: Report) -> None:
    needed_by = {
        reference.tool: name
        for name, tool in reversed(list(tools.items()))
        for group in tool.prerequisites
        for reference in group
    }
    for name, tool in tools.items():
        if name not in needed_by or not is_limited(tool) or tool.rerun_window:
            continue
        # A rerunAfter with no `same` frees every run that the same tool could undo.
        frees = set(tool.rerun_after)
        undoers = [
            undoer.tool
            for undoer in tool.undone_by
            if undoer not in frees and Reference(undoer.tool) not in frees
        ]
        if tool.valid_for:
            key, lapse, fix = "validFor", "expired", "add a rerunWindow"
        elif undoers:
            key, lapse, fix = "undoneBy", "undone", f"add {listed(undoers)} to its rerunAfter"
        else:
            continue
        report.warn(
            place(name, key),
            f"{quoted(needed_by[name])} needs it, but once {lapse} it may not be allowed to run "
            f"again; {fix}",
        )
