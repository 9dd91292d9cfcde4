"""Runs scenarios on an embedded latch, with a clock that only they move."""

from collections.abc import Iterator
from typing import NamedTuple

from toollatch.api.latch import Latch
from toollatch.authoring.scenario_file import Scenario, ScenarioFile
from toollatch.authoring.steps import Clock, Difference, Stage
from toollatch.errors import LatchError


class Result(NamedTuple):
    name: str
    where: str = ""  # of the first step that went otherwise
    difference: Difference | None = None


def run_scenarios(file: ScenarioFile) -> Iterator[Result]:
    """Each scenario is a new conversation."""
    clock = Clock()
    with Latch(state="memory", clock=clock) as latch:
        latch.register(file.manifest.rules)
        for number, scenario in enumerate(file.scenarios):
            clock.now = 0.0
            chat = latch.conversation(str(number))
            yield _run(scenario, Stage(chat, clock))
            chat.delete()


def _run(scenario: Scenario, stage: Stage) -> Result:
    for where, step in scenario.steps:
        try:
            difference = step.play(stage)
        except LatchError as error:
            difference = Difference("the step", "an answer", f"an error: {error}")
        if difference:
            return Result(scenario.name, where, difference)
    return Result(scenario.name)
