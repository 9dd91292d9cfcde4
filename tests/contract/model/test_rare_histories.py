"""Histories that random steps take too long to find, also checked against the model."""

from random import Random

import pytest

from tests.contract.model.comparison import Comparison
from tests.contract.model.driver import play
from tests.contract.model.mixes import Mix, weighted
from tests.contract.model.random_rules import HOUR
from tests.contract.model.scenarios import Step, random_step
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
    return Step("finish", ("one", which, 0, outcome, ("a", ARGUMENTS)))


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


def limited(rest, most=1):
    return f"[{{name: a, limits: {{x: {{max: {most}, {rest}}}}}}}]"


def rules_of(tools):
    return load(f"{{lease: 2h, tools: {tools}}}").rules


def wait(hours):
    return Step("tick", (hours * HOUR,))


def change_to(tools):
    return Step("register", (rules_of(tools),))


QUERY = Step("query", ("one", False))
ON_VALUES = {
    "a dry run's calls add up": (
        limited("scope: toolset", 2),
        [Step("admit", ("one", [("a", ARGUMENTS)] * 3, "", True))],
    ),
    "a lease ends on the dot": (
        limited("counts: running, scope: toolset"),
        [start("a"), wait(2), start("a")],
    ),
    "a longer window takes runs back": (
        limited("window: 1h"),
        [ran("a"), wait(2), start("a", dry_run=True), change_to(limited("window: 5h")), start("a")],
    ),
    "a longer window takes a toolset's runs back": (
        limited("window: 1h, scope: toolset"),
        [
            *(ran("a"), wait(2), start("a", dry_run=True)),
            *(change_to(limited("window: 5h, scope: toolset")), start("a")),
        ],
    ),
    "a window shows a hidden tool again": (
        limited("window: 1h"),
        [ran("a"), QUERY, wait(1), QUERY],
    ),
    "a run fails once it has left the window": (
        limited("window: 1h, scope: toolset"),
        [ran("a", Outcome.UNKNOWN), wait(1), ran("a"), end(Outcome.FAILED, "unknown"), start("a")],
    ),
    "another per is another count": (
        limited("per: [args.p], scope: toolset"),
        [ran("a"), change_to(limited("per: [tool], scope: toolset")), start("a")],
    ),
    "a former name's shorter window does not hide a count": (
        limited("window: 1h"),
        [
            *(ran("a"), change_to("[{name: a, limits: {y: {max: 1, was: a.x}}}]"), wait(2)),
            change_to("[{name: a, limits: {y: {max: 1, was: a.x, per: [tool]}}}]"),
        ],
    ),
    "a licensed change can be rolled back": (
        limited("scope: toolset"),
        [
            *(ran("a"), change_to(limited("per: [tool], scope: toolset, startAfresh: true"))),
            *(ran("a"), change_to(limited("scope: toolset")), start("a")),
        ],
    ),
    "a reset clears an amount that was added before any run": (
        limited("sum: 1"),
        [Step("usage", ("one", 0, {}, True, "1")), Step("reset", ("one", ["a"])), start("a")],
    ),
    "adjustments reach 80% of a count, pass it, and pass it again": (
        limited("sum: 1, scope: toolset", 10),
        [Step("usage", ("one", 0, {}, True, amount)) for amount in ("8", "1", "1", "-2", "1")],
    ),
    "a no stands when no rule reads values any more": (
        "[{name: a, needsApproval: {by: operator}}]",
        [start("a"), Step("decide", ("one", 0, False)), change_to("[{name: a}]"), start("a")],
    ),
    "a call that is recorded during a pause spends its yes": (
        "[{name: a, needsApproval: {by: operator}}]",
        [
            *(start("a"), Step("decide", ("one", 0, True)), Step("pause", ("a",))),
            *(ran("a"), Step("resume", (0,)), start("a")),
        ],
    ),
    "requests past the bound": (
        "[{name: a, needsApproval: {by: operator}}]",
        [Step("admit", ("one", [("a", f'{{"p": {p}}}') for p in range(18)], "", False))],
    ),
    "time alone hides a tool": (
        "[{name: a, require: int(now) / 7200 != 138890}, {name: b}]",
        [ran("b"), QUERY, wait(3), QUERY],
    ),
    "no result is unknown, even if failsWhen does not read it": (
        "[{name: a, failsWhen: has(context.user)}]",
        [ran("a")],
    ),
    "a group's failure frees the group's count alone": (
        """[{name: a, limits: {x: {max: 2, scope: toolset}}},
            {name: g, covers: [a], when: args.p == 1, failsWhen: result == 'Error',
             limits: {x: {max: 1, scope: toolset}}}]""",
        [
            Step("record", ("one", ("a", ARGUMENTS), Outcome.SUCCEEDED, "", "", "Error")),
            *[start("a")] * 2,
        ],
    ),
}


@pytest.mark.parametrize("name", ON_VALUES)
def test_history_on_values(name):
    tools, steps = ON_VALUES[name]
    play(Memory, rules_of(tools), None, steps)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.heavy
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
            used = comparison.model.usage("one", rules.tools[0], limit, [], free=False)
            for amount, fits in [(0, True), (0.1, False)]:
                probe = [("a", f'{{"n": {amount}}}')], "", True, f'{{"max": {float(used)}}}'
                assert comparison.execute(comparison.admit("one", *probe))[0].allowed == fits
