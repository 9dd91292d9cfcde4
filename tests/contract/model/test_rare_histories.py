"""Histories that random steps take too long to find, also checked against the model."""

from random import Random

import pytest

from tests.contract.model.comparison import Comparison
from tests.contract.model.driver import play
from tests.contract.model.history import Take
from tests.contract.model.judge import counts_of
from tests.contract.model.random_rules import HOUR
from tests.contract.model.scenarios import Mix, Step, random_step, weighted
from tests.contract.model.systems import Memory, Stored
from toollatch import Outcome
from toollatch.manifest import load
from toollatch.rules import Counts, Limit, Rules, Scope, Tool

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


@pytest.mark.parametrize("seed", range(6))
def test_a_count_with_enough_facts_to_be_folded(seed, tmp_path):
    random = Random(seed)
    counts, window = list(Counts)[seed % 3], [None, 5 * HOUR][seed % 2]
    limit = Limit("x", "context.max", "args.n", (), window, counts, Scope.TOOLSET)
    rules = Rules((Tool("a", limits=(limit,)),), lease=2 * HOUR)
    mix = Mix(
        actions=weighted({"admit": 8, "finish": 12, "record": 2, "tick": 1}),
        tools=["a"],
        arguments=['{"n": 1}', '{"n": 0.1}'],
        contexts=['{"max": 1000}'],
        ticks=[HOUR, 1e-6],
    )
    with Stored(tmp_path / "state.db") if seed == 1 else Memory() as system:
        comparison = Comparison(system, rules)
        for _ in range(14):
            comparison.play([*(random_step(random, mix) for _ in range(50)), Step("disturb")])
            # The edge shows what is used: a max of just that takes nothing more.
            judge = comparison.model.judge("one")
            used = judge.used(limit, Take("a", counts_of(rules.tools[0], limit), (), 0))
            for amount, fits in [(0, True), (0.1, False)]:
                probe = [("a", f'{{"n": {amount}}}')], "", True, f'{{"max": {float(used)}}}'
                assert comparison.execute(comparison.admit("one", *probe))[0].allowed == fits
