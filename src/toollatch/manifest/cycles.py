"""Finds the tools that can never run, because their prerequisites wait for each other."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import groupby
from typing import NamedTuple

from toollatch.manifest.groups import Covered
from toollatch.manifest.problems import Report, listed, place
from toollatch.rules import Tool


class _Goal(NamedTuple):
    name: str
    run: bool = True  # else only that its prerequisites are met


_Needs = dict[_Goal, list[list[_Goal]]]  # all of these, each met by any of its goals


def check_cycles(
    tools: Mapping[str, Tool], coverage: Mapping[str, Covered], report: Report
) -> None:
    """Names each cycle that no `anyOf` leads out of."""
    stuck = _never_met(_needs(tools, coverage))
    visited: set[_Goal] = set()
    for goal in stuck:
        # Every stuck goal waits for another, so a walk ends in a cycle or in an earlier walk.
        path: list[_Goal] = []
        while goal not in visited:
            visited.add(goal)
            path.append(goal)
            goal = stuck[goal]
        if goal in path:
            cycle = [name for name, _ in groupby(step.name for step in path[path.index(goal) :])]
            cycle = cycle[:-1] if len(cycle) > 1 and cycle[-1] == cycle[0] else cycle
            groups = [name for name in cycle if name in coverage]
            report.problem(
                place(goal.name, "prerequisites"),
                f"it can never run: {listed([*cycle, goal.name], ' needs ')}"
                + (f"; see what {listed(groups)} covers" if groups else ""),
            )


def _needs(tools: Mapping[str, Tool], coverage: Mapping[str, Covered]) -> _Needs:
    needs: _Needs = {_Goal(name): [] for name in tools}
    for name, tool in tools.items():
        prerequisites = [
            [_Goal(reference.tool) for reference in any_of]
            for any_of in tool.prerequisites
            if all(reference.tool in tools for reference in any_of)  # else it is reported already
        ]
        if name not in coverage:
            needs[_Goal(name)] += prerequisites
            continue
        met = _Goal(name, run=False)
        needs[met] = prerequisites
        needs[_Goal(name)].append([met])
        covered = [_Goal(one.name) for one in coverage[name].tools]
        if covered and not coverage[name].others:
            needs[_Goal(name)].append(covered)
        if prerequisites and not tool.when:
            for goal in covered:
                needs[goal].append([met])
    return needs


def _never_met(needs: _Needs) -> dict[_Goal, _Goal]:
    """The goals that can never be met, each with another such goal that it waits for."""
    unmet = {goal: dict(enumerate(every)) for goal, every in needs.items()}
    waiting: defaultdict[_Goal, list[tuple[_Goal, int]]] = defaultdict(list)
    for goal, every in needs.items():
        for number, any_of in enumerate(every):
            for other in any_of:
                waiting[other].append((goal, number))
    met = [goal for goal in needs if not unmet[goal]]
    while met:
        for goal, number in waiting[met.pop()]:
            if unmet[goal].pop(number, None) is not None and not unmet[goal]:
                met.append(goal)
    return {goal: next(iter(every.values()))[0] for goal, every in unmet.items() if every}
