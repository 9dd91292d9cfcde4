"""Who may decide a request for approval, and waiting for the decision."""

import pytest

from tests.support.sidecar import PATIENCE, PORTS, Sidecar, eventually, open_channel
from tests.system.server.helpers import post, refusal_to_start, write_rules
from toollatch import Client, FailedPrecondition, Latch, PermissionDenied
from toollatch.v1 import latch_pb2 as pb
from toollatch.v1.latch_pb2_grpc import LatchServiceStub

RULES = """\
- {name: pay, needsApproval: {by: operator}}
- {name: soon, needsApproval: {by: operator, within: 1s}}
"""
SELF_APPROVED = [{"name": "pay", "needsApproval": True}]
OPERATOR = {"TOOLLATCH_OPERATOR_TOKEN": "operator"}


@pytest.fixture(scope="module")
def sidecar(tmp_path_factory):
    rules = write_rules(tmp_path_factory.mktemp("rules"), RULES)
    with Sidecar(rules, "--http-listen", "0", env=OPERATOR) as sidecar:
        yield sidecar


@pytest.fixture
def operator(sidecar):
    with Client(sidecar.address, token="operator", timeout=PATIENCE) as client:
        yield client


def test_without_an_operators_token_such_rules_are_refused(tmp_path):
    assert "--operator-token-file" in refusal_to_start(write_rules(tmp_path, RULES))
    rules = write_rules(tmp_path)
    with Sidecar(rules) as sidecar, Client(sidecar.address) as client:
        with pytest.raises(FailedPrecondition, match="no operator's token"):
            client.register(RULES, "sent")
        rules.write_text(RULES)
        sidecar.wait_for_log("keeps its last good rules.*no operator's token")


def test_nor_can_an_agent_get_round_those_that_others_registered(redis_url):
    with (
        Latch(RULES, state=redis_url) as program,
        Sidecar(state=redis_url) as sidecar,
        Client(sidecar.address) as agent,
    ):
        chat = agent.conversation("c")
        id = chat.admit("pay", approved=True).approval
        attempts = lambda: agent.approve(id), lambda: agent.register(SELF_APPROVED), agent.approvals
        for attempt in attempts:
            with pytest.raises(FailedPrecondition, match="no operator's token"):
                attempt()
        assert not chat.admit("pay", approved=True)
        program.approve(id)
        assert chat.admit("pay")


def test_an_agents_token_cannot_decide(tmp_path):
    env = OPERATOR | {"TOOLLATCH_TOKEN": "agent"}
    with (
        Sidecar(write_rules(tmp_path, RULES), env=env) as sidecar,
        Client(sidecar.address, token="agent") as agent,
        pytest.raises(PermissionDenied),
    ):
        agent.approve(agent.conversation("c").admit("pay").approval)


@pytest.mark.parametrize("port", PORTS)
def test_a_request_ends_with_a_decision_a_lapse_or_a_delete(sidecar, operator, port):
    chat, other = operator.conversation(port), operator.conversation(f"{port}-deleted")
    ids = [
        one.admit(tool).approval for one, tool in [(chat, "pay"), (chat, "soon"), (other, "pay")]
    ]
    with open_channel(getattr(sidecar, port)) as channel:

        def ended(id):
            request = pb.CheckApprovalRequest(approval=id)
            return LatchServiceStub(channel).CheckApproval(request).ended

        assert [ended(id) for id in (ids[0], ids[2], "unknown")] == [False, False, True]
        operator.deny(ids[0], note="no")
        other.delete()
        assert ended(ids[0]) and ended(ids[2])
        eventually(lambda: ended(ids[1]))


def test_it_is_served_over_http(sidecar, operator):
    id = operator.conversation("http").admit("pay").approval
    assert not post(sidecar, "CheckApproval", {"approval": id})[1].get("ended")
    operator.approve(id)
    assert post(sidecar, "CheckApproval", {"approval": id}) == (200, {"ended": True})
    assert post(sidecar, "CheckApproval", {})[0] == 400
