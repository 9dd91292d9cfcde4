"""Checks what the tools say about each other, in time proportional to the manifest."""

from collections.abc import Iterator, Mapping

from toollatch.manifest.combinations import is_limited
from toollatch.manifest.cycles import check_cycles
from toollatch.manifest.groups import arguments_of, coverage_of
from toollatch.manifest.keys import TOOL_KEYS
from toollatch.manifest.kinds import Key, given
from toollatch.manifest.problems import Report, listed, place
from toollatch.manifest.spelling import Suggester
from toollatch.manifest.tool import Entry, unlisted_argument
from toollatch.rules import Keep, Reference, Rules, Tool
from toollatch.text import quoted


def check_relations(rules: Rules, entries: dict[str, Entry], report: Report) -> None:
    tools = {name: entry.tool for name, entry in entries.items()}
    coverage = coverage_of(entries, rules.unlisted_allowed, report)
    for name, covered in coverage.items():
        entries[name] = entries[name]._replace(arguments=arguments_of(covered))
    names = Suggester(tools)
    for entry in entries.values():
        _check_references(entry, entries, names, report)
    check_cycles(tools, coverage, report)
    _check_kept_names(tools, report)
    _check_former_names(tools, report)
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
        if unlisted := unlisted_argument(owner, argument, report):
            report.problem(place(tool.name, key), unlisted)

    for argument in tool.show:
        check_argument("show", entry, argument)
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


def _check_kept_names(tools: Mapping[str, Tool], report: Report) -> None:
    first: dict[str, tuple[str, Keep]] = {}
    for tool in tools.values():
        for keep in tool.keep:
            other, theirs = first.setdefault(keep.name, (tool.name, keep))
            if bool(keep.key) != bool(theirs.key):
                report.problem(
                    place(tool.name, f"keep.{keep.name}"),
                    f"{quoted(other)} keeps it {'with' if theirs.key else 'without'} a key; "
                    "all that keep one name need a key, or none",
                )


def _check_former_names(tools: Mapping[str, Tool], report: Report) -> None:
    """Each count belongs to one limit."""
    limits = [(tool.name, limit) for tool in tools.values() for limit in tool.limits]
    owners = {f"{tool}.{limit.name}": "is still there" for tool, limit in limits}
    for tool, limit in limits:
        if limit.was in owners:
            where = place(tool, f"limits.{limit.name}.was")
            report.problem(where, f"the limit {quoted(limit.was)} {owners[limit.was]}")
        elif limit.was:
            owners[limit.was] = f"is taken over by {quoted(f'{tool}.{limit.name}')} already"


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
