"""Finds tools that can never run, because their prerequisites wait for each other."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from toollatch.manifest.groups import Covered
from toollatch.manifest.problems import Report, listed, place
from toollatch.rules import Tool


def check_cycles(
    tools: Mapping[str, Tool], coverage: Mapping[str, Covered], report: Report
) -> None:
    """Names one cycle. An `anyOf` may lead out of one, and so is not followed."""
    needs: TopologicalSorter[str] = TopologicalSorter()
    for name, tool in tools.items():
        needs.add(name, *(any_of[0].tool for any_of in tool.prerequisites if len(any_of) == 1))
        for covered in coverage[name].tools if tool.covers and not tool.when else ():
            needs.add(covered.name, name)
    try:
        needs.prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        groups = [name for name in cycle[1:] if name in coverage]
        report.problem(
            place(cycle[0], "prerequisites"),
            f"it can never run: {listed(cycle, ' needs ')}"
            + (f"; see what {listed(groups)} covers" if groups else ""),
        )
