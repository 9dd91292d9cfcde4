"""Histories that random steps take too long to find, also checked against the model."""

import pytest

from tests.contract.model.driver import play
from tests.contract.model.random_rules import HOUR
from tests.contract.model.scenarios import Step
from tests.contract.model.systems import Memory
from toollatch import Outcome
from toollatch.manifest import load

ARGUMENTS = '{"p": 1}'
RULES = load("""
tools:
  - {name: a, undoneBy: {tool: b, same: [p]}, maxRuns: 3}
  - {name: b}
  - {name: c, prerequisites: a}
  - {name: d, blockedBy: a}
""").rules


def start(tool, dry_run=False):
    return Step("admit", ("one", [(tool, ARGUMENTS)], "", dry_run))


def end(outcome, which="pending"):
    """The oldest such run."""
    return Step("finish", ("one", which, 0, outcome, None))


def ran(tool, outcome=Outcome.SUCCEEDED):
    return Step("record", ("one", (tool, ARGUMENTS), outcome, ""))


HISTORIES = {
    "an undone run ends after one that grants, and then an undoer fails": [
        *(start("a"), ran("b"), ran("a"), end(Outcome.SUCCEEDED)),
        *(start("b"), end(Outcome.FAILED)),
    ],
    "a run at the limit fails late, behind an older one": [
        *(ran("a"), ran("a", Outcome.UNKNOWN), ran("a"), end(Outcome.FAILED, "unknown")),
    ],
    "a dry run does not keep a conversation": [
        *(ran("a"), Step("tick", (HOUR,)), start("b", dry_run=True), Step("tick", (HOUR,))),
    ],
}


@pytest.mark.parametrize("name", HISTORIES)
def test_history(name):
    probe = Step("probe", ("one", ARGUMENTS))
    play(Memory, RULES, 2 * HOUR, [each for step in HISTORIES[name] for each in (step, probe)])
