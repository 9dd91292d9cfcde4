"""Which tools each group covers."""

from collections.abc import Mapping
from typing import NamedTuple

from toollatch.manifest.problems import Invalid, Report, place
from toollatch.manifest.spelling import Suggester
from toollatch.rules import Tool, matcher
from toollatch.text import quoted

MAX_PATTERNS = 256  # each is tried on every name
MAX_COVERED = 200_000  # pairs of a group and a tool


class Covered(NamedTuple):
    tools: list[Tool]
    others: bool  # it may also cover tools that the manifest does not list


def coverage_of(
    entries: Mapping[str, Tool], unlisted_allowed: bool, report: Report
) -> dict[str, Covered]:
    groups = [entry for entry in entries.values() if entry.covers]
    tools = {name: e for name, e in entries.items() if not (e.covers or e.event)}
    patterns = {pattern for group in groups for pattern in group.covers if "*" in pattern}
    if len(patterns) > MAX_PATTERNS:
        raise Invalid(f"its groups have more than the limit of {MAX_PATTERNS} patterns with *")
    matches = {pattern: list(filter(matcher((pattern,)), tools)) for pattern in patterns}
    names = Suggester(tools)
    coverage, left = {}, MAX_COVERED
    for group in groups:
        where = place(group.name, "covers")
        covered: list[str] = []
        others = False
        for name in group.covers:
            if name in matches:
                covered += matches[name]
                others |= unlisted_allowed
                if not matches[name] and not unlisted_allowed:
                    report.warn(where, f"{quoted(name)} matches no tool")
            elif name in tools:
                covered.append(name)
            elif name in entries:
                kind = "a group" if entries[name].covers else "an event"
                report.problem(where, f"{quoted(name)} is {kind}, and a group covers only tools")
            else:
                others |= unlisted_allowed
                report.warn(where, f"no tool {quoted(name)} is listed{names.hint(name)}")
        if (left := left - len(covered)) < 0:
            raise Invalid(f"its groups cover more than the limit of {MAX_COVERED:,} tools in all")
        coverage[group.name] = Covered([tools[name] for name in dict.fromkeys(covered)], others)
    return coverage
