"""Runs scenarios on an embedded latch, with a clock that only they move."""

from collections.abc import Iterator
from typing import NamedTuple

from toollatch.api.latch import Latch
from toollatch.authoring.scenario_file import Scenario, ScenarioFile
from toollatch.authoring.steps import Clock, Difference, Stage, planned_calls
from toollatch.core.kinds import Reason
from toollatch.errors import LatchError
from toollatch.manifest.spelling import is_near
from toollatch.rules import Rules
from toollatch.text import quoted


class Result(NamedTuple):
    name: str
    where: str = ""  # of the first step that went otherwise
    difference: Difference | None = None


def run_scenarios(file: ScenarioFile) -> Iterator[Result]:
    """Each has a latch of its own, so that none finds another's counts."""
    for scenario in file.scenarios:
        yield _run_afresh(scenario, file.manifest.rules)


def misspelt_tools(file: ScenarioFile) -> Iterator[str]:
    """An unlisted name has no rules, so under `unlisted: allow` a typo would pass as a test."""
    rules = file.manifest.rules
    known = {name for tool in rules.tools for name in (tool.name, *tool.covers)}
    tools = [tool.name for tool in rules.tools if not tool.covers]
    for where, step in (step for scenario in file.scenarios for step in scenario.steps):
        for planned in planned_calls(step):
            name = planned.call.tool
            if name in known or planned.expected.reason is Reason.UNKNOWN_TOOL:
                continue
            known.add(name)  # one warning for each name
            if meant := next((tool for tool in tools if is_near(name, tool)), None):
                yield f"{where}: no tool {quoted(name)} is listed; did you mean {quoted(meant)}?"


def _run_afresh(scenario: Scenario, rules: Rules) -> Result:
    clock = Clock(scenario.start)
    with Latch(state="memory", clock=clock) as latch:
        latch.register(rules)
        return _run(scenario, Stage(latch, clock, context=scenario.context))


def _run(scenario: Scenario, stage: Stage) -> Result:
    for where, step in scenario.steps:
        try:
            difference = step.play(stage)
        except LatchError as error:
            difference = Difference("the step", "an answer", f"an error: {error}")
        if difference:
            return Result(scenario.name, where, difference)
    return Result(scenario.name)
