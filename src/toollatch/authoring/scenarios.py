"""Runs scenarios on an embedded latch, with a clock that only they move."""

from collections.abc import Iterator
from typing import NamedTuple

from toollatch.api.latch import Latch
from toollatch.authoring.scenario_file import Scenario, ScenarioFile
from toollatch.authoring.steps import Clock, Difference, Stage
from toollatch.errors import LatchError
from toollatch.rules import Rules


class Result(NamedTuple):
    name: str
    where: str = ""  # of the first step that went otherwise
    difference: Difference | None = None


def run_scenarios(file: ScenarioFile) -> Iterator[Result]:
    """Each has a latch of its own, so that none finds another's counts."""
    for scenario in file.scenarios:
        yield _run_afresh(scenario, file.manifest.rules)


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
