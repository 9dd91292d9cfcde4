"""Checks what the tools say about each other, in time proportional to the manifest."""

import re
from collections.abc import Iterator, Mapping

from toollatch.manifest.arguments import Arguments
from toollatch.manifest.combinations import is_limited
from toollatch.manifest.cycles import check_cycles
from toollatch.manifest.groups import coverage_of
from toollatch.manifest.keys import TOOL_KEYS
from toollatch.manifest.kinds import Key, given
from toollatch.manifest.problems import TOP, Report, listed, place
from toollatch.manifest.sites import sites_of
from toollatch.manifest.spelling import Suggester
from toollatch.rules import SHOWN_CONTEXT, Keep, Named, Reference, Rules, Tool
from toollatch.text import quoted
from toollatch.values import ExpressionError, vocabularies
from toollatch.values.definitions import is_taken, write_out


def check_relations(rules: Rules, report: Report) -> None:
    tools = {tool.name: tool for tool in rules.tools}
    coverage = coverage_of(tools, rules.unlisted_allowed, report)
    arguments = Arguments(coverage, report)
    names = Suggester(tools)
    _check_definitions(TOP, rules.define, {one.name: one.value for one in rules.define}, report)
    for tool, vocabulary in zip(rules.tools, vocabularies(rules), strict=True):
        _check_definitions(place(tool.name), tool.define, vocabulary.defined, report)
        _check_pattern(tool, report)
        _check_references(tool, tools, names, arguments, report)
        for site in sites_of(tool):
            arguments.check_expression(tool, site, vocabulary)
    check_cycles(tools, coverage, report)
    _check_kept_names(tools, report)
    _check_former_names(tools, report)
    _warn_of_dead_ends(tools, report)
    _warn_of_unread_names(rules, report)
    for name in [tool.name for tool in rules.tools if tool.user_message][1:]:
        report.problem(
            place(name, "event"), f"{quoted(rules.user_event)} is the userMessage already"
        )


def references_of(tool: Tool) -> Iterator[tuple[Key, Reference]]:
    """Each reference that a tool makes, with the key that it stands under."""
    for key, value in given(tool, TOOL_KEYS):
        for reference in key.kind.references(value):
            yield key, reference


def _check_definitions(
    where: str, definitions: tuple[Named, ...], defined: Mapping[str, str], report: Report
) -> None:
    """What a definition may read depends on its place, so the rest is checked where it is used."""
    for name in (one.name for one in definitions):
        try:
            if is_taken(name):
                raise ExpressionError(f"expressions have a `{name}` already; give it another name")
            write_out(name, defined)
        except ExpressionError as error:
            report.problem(f"{where}, define.{name}", str(error).removeprefix(f"in `{name}`: "))


def _check_pattern(tool: Tool, report: Report) -> None:
    if "*" in tool.name and not (tool.covers or tool.event) and given(tool, TOOL_KEYS):
        report.problem(
            place(tool.name),
            "a name is no pattern, so these rules would hold for no call; "
            f"write a group, with covers: [{quoted(tool.name)}]",
        )


def _check_references(
    tool: Tool, tools: Mapping[str, Tool], names: Suggester, arguments: Arguments, report: Report
) -> None:
    shown = tuple(name for name in tool.show if not name.startswith(SHOWN_CONTEXT))
    named = tool.compare_parameters, tool.ignore_parameters, shown
    for rule, own in zip(("compareParameters", "ignoreParameters", "show"), named, strict=True):
        for argument in own:
            arguments.check(place(tool.name, rule), tool, argument, needed=False)
    for key, reference in references_of(tool):
        where, other = place(tool.name, key.name), tools.get(reference.tool)
        if other is None:
            hint = names.hint(reference.tool)
            report.problem(where, f"there is no tool {quoted(reference.tool)}{hint}")
        elif other is tool and key.name in ("undoneBy", "rerunAfter"):
            report.problem(where, "it can name only other tools, not this one")
        elif reference.message and key.name in ("undoneBy", "rerunAfter"):
            report.problem(where, "it refuses no call by itself, so it can have no 'message'")
        elif other.shadow and not tool.shadow:
            report.problem(
                where, f"{quoted(other.name)} is in shadow mode, so it may decide nothing"
            )
        else:
            for ours, theirs in reference.same:
                arguments.check(where, tool, ours)
                if other is not tool or theirs != ours:
                    arguments.check(where, other, theirs)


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


def _warn_of_unread_names(rules: Rules, report: Report) -> None:
    """A misspelt `define` leaves the toolset's in force, and a forgotten `max` refuses nothing."""
    everywhere = {word for one in rules.define for word in re.findall(r"\w+", one.value)}
    words = {}
    for tool in rules.tools:
        sources = [site.source for site in sites_of(tool)]
        words[tool.name] = set(
            re.findall(r"\w+", " ".join(sources + [d.value for d in tool.define]))
        )
    read = everywhere.union(*words.values())
    for tool in rules.tools:
        for name in {one.name for one in tool.define} - words[tool.name] - everywhere:
            report.warn(place(tool.name, f"define.{name}"), "no rule of this entry uses it")
        for name in {limit.name for limit in tool.limits if not limit.max} - read:
            report.warn(
                place(tool.name, f"limits.{name}"), "it has no 'max', so it refuses nothing"
            )


def _warn_of_dead_ends(tools: Mapping[str, Tool], report: Report) -> None:
    needed_by = {name: "finishing" for name, tool in tools.items() if tool.duty} | {
        reference.tool: quoted(name)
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
            f"{needed_by[name]} needs it, but once {lapse} it may not be allowed to run "
            f"again; {fix}",
        )
