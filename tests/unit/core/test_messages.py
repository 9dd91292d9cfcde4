"""A refusal's message tells a model what was refused, why, and what to do."""

import re
from random import Random

import pytest

from tests.contract.model.comparison import Comparison
from tests.contract.model.mixes import ARGUMENTS
from tests.contract.model.random_rules import TOOLS
from tests.contract.model.scenarios import random_scenario
from tests.contract.model.systems import Memory
from toollatch import Call, Latch, Outcome, Reason
from toollatch.core._core import Admit

SECRET = "hunter2"
ORDER = {"order": SECRET, "pin": 8675309}
RULES = """
tools:
  - {name: once, rerun: disabled}
  - {name: twice, maxRuns: 2}
  - {name: pay, rerun: allowedWithDifferentParameters}
  - {name: refund, rerun: allowedWithDifferentParameters, compareParameters: [order]}
  - {name: edit, blockedBy: [{tool: pay, same: [order]}]}
  - {name: sign_in, undoneBy: sign_out, validFor: 30m}
  - {name: sign_out}
  - {name: browse, blockedBy: sign_in}
  - {name: read, prerequisites: sign_in}
  - {name: ship, prerequisites: [{tool: pay, same: [order]}]}
  - {name: close, prerequisites: [{anyOf: [pay, refund]}, once]}
  - {name: user_spoke, event: true}
  - {name: reply, prerequisites: user_spoke}
  - {name: test, rerun: disabled, rerunAfter: edit}
  - {name: poll, rerun: disabled, rerunWindow: 90s}
  - {name: mail, maxRuns: 2, rerunWindow: 1h}
  - {name: wire, needsApproval: true}
"""


class Agent:
    def __init__(self):
        self.now = 0
        self.chat = Latch(RULES, state="memory", clock=lambda: self.now).conversation("chat")

    def ran(self, tool, outcome=Outcome.SUCCEEDED):
        """With no outcome, it is still running."""
        verdict = self.chat.admit(tool, ORDER)
        assert verdict
        if outcome:
            self.chat.record(verdict.run, outcome)

    def refusal(self, tool, arguments=ORDER):
        verdict = self.chat.admit(tool, arguments)
        assert not verdict
        assert f"'{tool}' was refused" in verdict.message
        assert SECRET not in verdict.message and str(ORDER["pin"]) not in verdict.message
        return verdict.message


@pytest.fixture
def agent():
    return Agent()


STATES = {
    Outcome.SUCCEEDED: ("already done", "Do not try"),
    Outcome.UNKNOWN: ("may have happened", "Check whether"),
    None: ("still running", "Wait"),
}


@pytest.mark.parametrize("outcome", STATES)
@pytest.mark.parametrize(
    ("earlier", "tool"), [("once", "once"), ("pay", "pay"), ("refund", "refund"), ("pay", "edit")]
)
def test_done_running_and_unknown_are_told_apart(agent, earlier, tool, outcome):
    agent.ran(earlier, outcome)
    message = agent.refusal(tool)
    assert f"'{earlier}'" in message
    assert [state for state, (why, _) in STATES.items() if why in message] == [outcome], message
    assert STATES[outcome][1] in message


def test_a_limit_is_given(agent):
    agent.ran("twice")
    agent.ran("twice")
    assert "limit of 2 runs" in agent.refusal("twice")


def test_the_arguments_that_must_match_are_named(agent):
    assert "call 'pay' with the same 'order'" in agent.refusal("ship")
    agent.ran("pay")
    agent.ran("refund")
    assert "'pay' with the same 'order'" in agent.refusal("edit")
    assert "the same 'order'" in agent.refusal("refund")
    assert "leaves out" in agent.refusal("ship", {})


def test_every_way_to_meet_the_prerequisites_is_given(agent):
    assert "either call 'pay' or call 'refund' and call 'once'" in agent.refusal("close")
    agent.ran("refund")
    assert "'pay'" not in agent.refusal("close")


def test_a_running_prerequisite_or_an_event_is_waited_for(agent):
    agent.ran("sign_in", None)
    assert "'sign_in', still running. Wait" in agent.refusal("read")
    assert "wait for 'user_spoke'" in agent.refusal("reply")


def test_what_undid_a_prerequisite_is_named(agent):
    agent.ran("sign_in")
    agent.ran("sign_out")
    assert "call 'sign_in' again ('sign_out' undid" in agent.refusal("read")
    agent.ran("sign_in")
    agent.ran("sign_out", None)
    assert "once 'sign_out' has ended" in agent.refusal("read")


def test_an_expired_prerequisite_is_told_from_one_that_never_ran(agent):
    assert "again" not in agent.refusal("read")
    agent.ran("sign_in")
    agent.now += 30 * 60
    assert "expired" in agent.refusal("read")


def test_the_tool_that_allows_a_rerun_is_named(agent):
    agent.ran("test")
    assert "again after 'edit'" in agent.refusal("test")


def test_how_long_to_wait(agent):
    for tool in ["poll", "mail", "sign_in"]:
        agent.ran(tool)
    agent.now += 59.5
    assert "again in 31 seconds" in agent.refusal("poll")
    agent.now = 10 * 60
    agent.ran("mail")
    assert "again in 50 minutes" in agent.refusal("mail")
    assert "again in 20 minutes or after 'sign_out'" in agent.refusal("browse")


def test_unknown_tools_bad_arguments_and_approval(agent):
    assert "no such tool" in agent.refusal("invented")
    assert "no such tool" in agent.refusal("user_spoke")
    assert "not valid JSON" in agent.refusal("pay", f'{{"order": {SECRET}}}')
    assert "not a JSON object" in agent.refusal("pay", f'"{SECRET}"')
    assert "a person must approve" in agent.refusal("wire")


def test_a_message_stays_short_however_many_tools_it_is_about():
    names = [f"{i}{'x' * 500}" for i in range(200)]
    tools = [*({"name": name} for name in names), {"name": "last", "prerequisites": names}]
    verdict = Latch(tools, state="memory").conversation("chat").admit("last")
    assert verdict.tools == tuple(names)
    assert len(verdict.message.encode()) <= 2048


UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}


def test_waiting_as_long_as_a_message_says_is_enough():
    waits = 0
    for seed in range(400):
        random = Random(seed)
        rules, _, steps = random_scenario(random)
        comparison = Comparison(system := Memory(), rules)
        comparison.play(
            [step for step in steps[:30] if step.action != "tick" or step.arguments[0] > 0]
        )
        for tool in TOOLS:
            call = Call(tool, random.choice(ARGUMENTS))
            admit = Admit(comparison.toolset, "one", [call], dry_run=True)
            (before,) = system.execute(admit)
            if wait := re.search(r"again in (\d+) (second|minute|hour|day)", before.message):
                assert before.reason in (Reason.RUN_LIMIT, Reason.SAME_PARAMETERS, Reason.BLOCKED)
                system.tick(int(wait[1]) * UNITS[wait[2]])
                (after,) = system.execute(admit)
                assert after.reason != before.reason, (seed, before.message, after.message)
                waits += 1
    assert waits > 25


def test_a_group_is_explained_by_its_tools_and_its_description():
    tools = [
        {"name": "Bash"},
        {"name": "tests", "covers": ["Bash"], "when": "false", "description": "Run pytest."},
        {"name": "push", "prerequisites": ["tests"]},
    ]
    message = Latch(tools, state="memory").conversation("c").admit("push").message
    assert "make a call of 'Bash' that counts as 'tests' (Run pytest)" in message
