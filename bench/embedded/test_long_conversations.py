"""A decision at run 100,000 against one at run 100, for each kind of rule."""

from typing import NamedTuple

import pytest

from bench.embedded.ratios import OURS, SIDES, Comparison
from toollatch import Latch, Outcome

SHORT, LONG = 100, 100_000
TURNS = 15  # in a round: few, so that the short conversation stays short
DIFFERENT = {"rerun": "allowedWithDifferentParameters"}
YEAR = "365d"


def by(tool, same="id"):
    return [{"tool": tool, "same": [same]}]


class Kind(NamedTuple):
    """The rules of tools a to e. Each turn makes the same calls with a new id, a second later."""

    rules: dict
    turn: str
    refused: str  # the tool that is then refused, with the oldest id
    refused_id: int = 0
    wait: float = 0  # before the refusals


KINDS = {
    "prerequisites": Kind(
        {"b": {"prerequisites": "a"}, "c": {"prerequisites": ["a", "d"]}}, "ab", "c"
    ),
    "anyOf": Kind(
        {
            "b": {"prerequisites": {"anyOf": ["d", "a"]}},
            "c": {"prerequisites": {"anyOf": ["d", "e"]}},
        },
        "ab",
        "c",
    ),
    "same": Kind({"b": {"prerequisites": by("a")}}, "ab", "b", refused_id=-1),
    "different parameters": Kind({"a": DIFFERENT}, "a", "a"),
    "compareParameters": Kind({"a": DIFFERENT | {"compareParameters": ["id"]}}, "a", "a"),
    "ignoreParameters": Kind({"a": DIFFERENT | {"ignoreParameters": ["user"]}}, "a", "a"),
    "blockedBy": Kind({"b": {"blockedBy": "d"}, "c": {"blockedBy": "a"}}, "ab", "c"),
    "blockedBy, same": Kind({"a": {"blockedBy": by("b")}}, "ab", "a"),
    "maxRuns": Kind({"a": {"maxRuns": None}}, "a", "a"),
    "rerunAfter": Kind({"a": {"rerun": "disabled", "rerunAfter": "b"}}, "ba", "a"),
    "rerunAfter, same": Kind({"a": DIFFERENT | {"rerunAfter": by("b")}}, "aba", "a"),
    "rerunAfter, other key": Kind(
        {"a": DIFFERENT | {"rerunAfter": by("b", "user")}, "b": DIFFERENT}, "ab", "b"
    ),
    "rerunWindow": Kind({"a": {"rerun": "disabled", "rerunWindow": 1}}, "a", "a"),
    "rerunWindow, maxRuns": Kind({"a": {"maxRuns": None, "rerunWindow": YEAR}}, "a", "a"),
    "rerunWindow, different": Kind({"a": DIFFERENT | {"rerunWindow": YEAR}}, "a", "a"),
    "undoneBy": Kind({"a": {"undoneBy": "b"}, "c": {"prerequisites": "a"}}, "acb", "c"),
    "undoneBy, same": Kind(
        {"a": {"undoneBy": by("b")}, "c": {"prerequisites": by("a")}}, "acb", "c"
    ),
    "undoneBy, other key": Kind(
        {"a": {"undoneBy": by("b")}, "c": {"prerequisites": by("a", "user")}}, "acb", "c"
    ),
    "undoneBy, many at once": Kind(
        {"a": {"undoneBy": "b"}, "b": {"prerequisites": by("a")}, "c": {"prerequisites": by("d")}},
        "aaab",
        "b",
    ),
    "undoneBy, never ending": Kind(
        {"a": {"undoneBy": by("b", "user")}, "c": {"prerequisites": "a", "blockedBy": by("a")}},
        "a",
        "c",
    ),
    "undoneBy, blocking": Kind({"a": {"undoneBy": "b"}, "c": {"blockedBy": "a"}}, "bca", "c"),
    "validFor": Kind({"a": {"validFor": 10}, "b": {"prerequisites": "a"}}, "ab", "b", wait=10),
    "validFor, same": Kind({"a": {"validFor": 10}, "b": {"prerequisites": by("a")}}, "ab", "b"),
    "validFor, blocking": Kind({"a": {"validFor": YEAR}, "b": {"blockedBy": "a"}}, "a", "b"),
    "needsApproval": Kind({"a": {"needsApproval": True}}, "a", "a"),
    "requiredBeforeFinish": Kind(
        {"b": {"undoneBy": "a", "requiredBeforeFinish": {"after": "a"}}, "c": {"event": True}},
        "ab",
        "c",
    ),
    # A capital is a call that is never recorded.
    "leases": Kind({"a": DIFFERENT}, "A", "a"),
}


class Agent:
    def __init__(self, kind, max_runs):
        self.kind = kind
        self.now = 1e9
        tools = [{"name": name, **kind.rules.get(name, {})} for name in "abcde"]
        tools = [tool | {"maxRuns": max_runs} if "maxRuns" in tool else tool for tool in tools]
        latch = Latch({"tools": tools, "lease": 20}, state="memory", clock=lambda: self.now)
        self.chat = latch.conversation("chat")

    def start_over(self, runs):
        self.chat.delete()
        self.turns = 0
        self.take_turns(runs // len(self.kind.turn))

    def take_turns(self, count, query=False):
        chat = self.chat
        for turn in range(self.turns, self.turns + count):
            self.now += 1
            arguments = f'{{"id": {turn}, "user": "ada"}}'
            for tool in self.kind.turn:
                verdict = chat.admit(tool.lower(), arguments, approved=True)
                assert verdict, verdict
                if tool.islower():
                    chat.record(verdict.run)
                if query:
                    chat.query()
        self.turns += count


def comparison_of(name, decision):
    return Comparison(f"run 100,000: {name}, {decision}", "run 100", cost=1.5, worst_of=decision)


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("decision", ["admitted", "admitted and listed"])
@pytest.mark.parametrize("name", KINDS)
def test_admitted(measure, name, decision, side):
    agent = Agent(KINDS[name], max_runs=2 * LONG)
    agent.start_over(LONG if side == OURS else SHORT)
    measure(
        comparison_of(name, decision),
        side,
        lambda: agent.take_turns(TURNS, query=decision != "admitted"),
        operations=TURNS * len(agent.kind.turn),
        setup=None if side == OURS else lambda: agent.start_over(SHORT),
    )


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("name", KINDS)
def test_refused(measure, name, side):
    kind, runs = KINDS[name], LONG if side == OURS else SHORT
    agent = Agent(kind, max_runs=runs)
    agent.start_over(runs)
    agent.now += kind.wait
    arguments = f'{{"id": {kind.refused_id}, "user": "ada"}}'

    def work():
        for _ in range(20):
            verdict = agent.chat.admit(kind.refused, arguments)
        return verdict

    assert not measure(comparison_of(name, "refused"), side, work, operations=20)


UNDONE = Kind(
    {
        "a": {"undoneBy": by("b", "user")},
        "c": {"prerequisites": "a"},
        "d": {"prerequisites": by("a")},
    },
    "a",
    "d",
)
FAILURES = {"fails": [Outcome.FAILED], "fails late": [Outcome.UNKNOWN, Outcome.FAILED]}


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("failure", FAILURES)
def test_an_undoer_of_every_run_fails(measure, failure, side):
    """The hardest case: every run stops granting, and then grants again."""
    agent = Agent(UNDONE, max_runs=None)
    agent.start_over(LONG if side == OURS else SHORT)
    chat = agent.chat

    def work():
        run = chat.admit("b", '{"user": "ada"}').run
        assert "c" not in chat.query()
        for outcome in FAILURES[failure]:
            chat.record(run, outcome)
        assert "c" in chat.query()

    comparison = Comparison(f"run 100,000: an undoer of all {failure}", "run 100", cost=1.5)
    measure(comparison, side, work, rounds=20)
