"""What `check` says of rules that cannot work, and that it says nothing in doubt."""

import json
from itertools import product
from pathlib import Path
from random import Random

import pytest

from toollatch import Latch
from toollatch.values.satisfiability import can_hold

EXAMPLES = Path(__file__).parents[3] / "examples"
NEVER = "it can never run"


def warnings(run, rules):
    return json.loads(run("check", "--json", "-", stdin=rules).stdout)["warnings"]


@pytest.mark.parametrize(
    ("rules", "tool", "said"),
    [
        ("[{name: a, require: [args.n > 500, args.n < 100]}]", "a", NEVER),
        ("[{name: a, require: 500 <= args.n && !(args.n >= 500)}]", "a", NEVER),
        ("""[{name: a, require: ["args.k in ['p', 'q']", "args.k == 'r'"]}]""", "a", NEVER),
        ("[{name: a, require: args.n > 5}, {name: g, covers: a, require: args.n < 5}]", "a", NEVER),
        ("{define: {n: args.n}, tools: [{name: a, require: [n > 5, args.n == 5]}]}", "a", NEVER),
        ("[{name: b, validFor: 1h}, {name: a, prerequisites: b, blockedBy: b}]", "a", "needs 'b'"),
        (
            "[{name: c}, {name: b, prerequisites: c}, {name: a, prerequisites: b, blockedBy: c}]",
            "a",
            "needs 'c', which blocks it",
        ),
        (
            "[{name: b}, {name: a, prerequisites: &b [{tool: b, same: [id]}], blockedBy: *b}]",
            "a",
            "needs 'b'",
        ),
        (
            "[{name: b, blockedBy: c}, {name: c, blockedBy: b}, {name: a, prerequisites: [b, c]}]",
            "a",
            "'b' and 'c' block each other",
        ),
        ("[{name: a, require: args.n > 0 || args.n < 100}]", "a", "never false"),
        ("""[{name: a, require: "args.k != 'p' || args.k != 'q'"}]""", "a", "never false"),
        ("[{name: a, require: args.n <= 9, needsApproval: args.n > 9}]", "a", "never asked for"),
        (
            "[{name: close}, {name: a, blockedBy: close, requiredBeforeFinish: true}]",
            "a",
            "impossible once 'close' has run",
        ),
        (
            "[{name: b}, {name: a, rerun: disabled, undoneBy: b, requiredBeforeFinish: true}]",
            "a",
            "finishing needs it",
        ),
    ],
)
def test_a_rule_that_cannot_work_draws_one_warning(run, rules, tool, said):
    [warning] = warnings(run, rules)
    assert warning.startswith(f"tool '{tool}'") and said in warning
    printed = run("check", "-", stdin=rules)
    assert (printed.exit_code, printed.stderr) == (0, f"Warning: {warning}\n")


@pytest.mark.parametrize(
    "rules",
    [
        "[{name: a, require: [args.n > 1, args.n < 1.001]}]",
        "[{name: a, require: [args.n > 500, args.m < 100]}]",
        """[{name: a, require: ["args.n == '7'", "args.n == '7.0'"]}]""",
        "[{name: a, require: args.n > 5}, {name: g, covers: a, when: args.x, require: args.n < 5}]",
        "[{name: a, require: args.n > 5}, {name: g, covers: a, mode: shadow, require: args.n < 5}]",
        "[{name: b}, {name: a, prerequisites: b, blockedBy: [{tool: b, same: [id]}]}]",
        "[{name: b}, {name: c}, {name: a, prerequisites: [{anyOf: [b, c]}], blockedBy: b}]",
        "[{name: c, validFor: 1h}, {name: b, prerequisites: c},"
        " {name: a, prerequisites: b, blockedBy: c}]",
        "[{name: c}, {name: b, event: true, prerequisites: c},"
        " {name: a, prerequisites: b, blockedBy: c}]",
        "[{name: b, blockedBy: c}, {name: c}, {name: a, prerequisites: [b, c]}]",
        "[{name: b, prerequisites: a}, {name: a, blockedBy: b, requiredBeforeFinish: true}]",
        "[{name: b, require: attempted.a()}, {name: a, blockedBy: b, requiredBeforeFinish: true}]",
        "[{name: a, require: args.n <= 9, needsApproval: args.n >= 9}]",
        "[{name: a, require: false, needsApproval: true}]",
        "[{name: b, blockedBy: c}, {name: c, blockedBy: b},"
        " {name: a, blockedBy: c, requiredBeforeFinish: {after: b}}]",
    ],
)
def test_a_rule_that_may_work_draws_none(run, rules):
    assert warnings(run, rules) == []


def test_no_example_draws_a_warning(run):
    paths = [*EXAMPLES.glob("*/tools.yaml"), EXAMPLES / "payments/charges.yaml"]
    assert len(paths) > 5
    assert [run("check", path).stderr for path in paths] == [""] * len(paths)


def test_conditions_can_hold_exactly_if_the_engine_allows_some_call():
    random, values = Random(1), [half / 2 for half in range(-1, 6)]

    def condition(depth):
        if not depth:
            sides = [f"args.{random.choice('xxy')}", str(random.randrange(3))]
            random.shuffle(sides)
            return f" {random.choice(['<', '<=', '==', '!=', '>', '>='])} ".join(sides)
        both = f" {random.choice(['&&', '&&', '||'])} ".join(condition(depth - 1) for _ in "ab")
        return f"{random.choice(['', '', '!'])}({both})"

    answers = []
    for source in (condition(2) for _ in range(100)):
        chat = Latch([{"name": "a", "require": source}], state="memory").conversation("c")
        calls = ({"x": x, "y": y} for x, y in product(values, values))
        answers.append(any(chat.admit("a", call, dry_run=True) for call in calls))
        assert can_hold(source) == answers[-1], source
    assert 5 < sum(answers) < 95
