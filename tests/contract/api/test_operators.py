"""A program as the operator, on each kind of latch."""

import threading
from datetime import timedelta
from decimal import Decimal

import pytest

from tests.contract.api.awaited import Awaited
from tests.support.sidecar import PATIENCE, Sidecar
from toollatch import (
    Client,
    FailedPrecondition,
    InvalidArgument,
    Latch,
    NotFound,
    Outcome,
    Reason,
)
from toollatch.integrations.adapter import AdapterContext

DAILY = {"max": 1000, "sum": "args.amount", "per": ["args.user"], "scope": "toolset"}
CHARGE = {
    "name": "charge",
    "show": ["order"],
    "limits": {"daily": DAILY | {"actual": "result.amount"}},
}
WIRE = {"name": "wire", "show": ["to"], "needsApproval": {"by": "operator", "within": "1h"}}


@pytest.fixture(scope="module", params=["memory", "sqlite", "blocking"])
def shared_latch(request, tmp_path_factory):
    state = "memory" if request.param == "memory" else tmp_path_factory.mktemp("latch") / "state.db"
    if request.param in ("memory", "sqlite"):
        with Latch(state=state) as latch:
            yield latch
        return
    with (
        Sidecar(state=state, env={"TOOLLATCH_OPERATOR_TOKEN": "operator"}) as sidecar,
        Client(sidecar.address, token="operator", timeout=PATIENCE) as latch,
    ):
        yield latch


@pytest.fixture
def latch(shared_latch, toolset):
    shared_latch.toolset = toolset
    shared_latch.register([CHARGE, WIRE])
    return shared_latch


def charge(chat, order, outcome=Outcome.UNKNOWN):
    arguments = {"order": order, "amount": 10, "user": 7}
    verdict = chat.admit("charge", arguments)
    chat.record(verdict.run, outcome, result={"amount": 10}, arguments=arguments)
    return verdict, arguments


def test_doubts_are_listed_past_one_page_and_settled_with_their_results(latch, chat):
    charge(chat, "fine", Outcome.SUCCEEDED)
    (first, arguments), *_ = [charge(chat, order) for order in range(55)]
    doubts = latch.doubts()
    assert [doubt.shown for doubt in doubts] == [{"order": order} for order in range(55)]
    doubt = doubts[0]
    assert (doubt.conversation, doubt.run, doubt.key) == ("chat", first.run, first.key)

    settled = "chat", doubt.run, Outcome.SUCCEEDED
    with pytest.raises(FailedPrecondition):
        latch.settle(*settled, note="ledger", arguments=arguments | {"amount": 11})
    assert latch.settle(*settled, note="ledger", result={"amount": 12.5}, arguments=arguments) == []
    assert latch.usage("charge.daily", 7) == Decimal("562.5")
    assert len(latch.doubts()) == 54


def test_a_count_is_adjusted_up_and_down(latch, chat):
    charge(chat, 1, Outcome.SUCCEEDED)
    latch.adjust("charge.daily", 7, amount=-2.5, note="part refund")
    latch.adjust("charge.daily", 7, amount=Decimal("1E+2"), note="paid by hand")
    assert latch.usage("charge.daily", 7) == Decimal("107.5")
    for amount in float("nan"), float("inf"), "ten":
        with pytest.raises(InvalidArgument, match="decimal number"):
            latch.adjust("charge.daily", 7, amount=amount, note="x")
    with pytest.raises(FailedPrecondition):
        latch.adjust("charge.daily", 7, amount=-500, note="more than was spent")
    assert latch.usage("charge.daily", 7) == Decimal("107.5")


def test_an_approval_is_waited_for_and_runs_once(latch, chat):
    arguments = {"to": "a\u202eb\U000e0041", 'na"me\u200b': [2**64 + 1, "\\u0041\n"]}
    id = chat.admit("wire", arguments).approval
    [request] = latch.approvals()
    assert (request.id, request.conversation, request.arguments) == (id, "chat", arguments)
    assert request.lapses - request.made == timedelta(hours=1)
    assert not chat.wait_for_approval(id, 0) and not chat.wait_for_approval(id, 0.05)

    approver = threading.Timer(0.05, latch.approve, [id], {"by": "ana"})
    approver.start()
    assert chat.wait_for_approval(id, PATIENCE)
    approver.join()
    assert latch.approvals() == []
    assert chat.admit("wire", arguments) and not chat.admit("wire", arguments)


def test_an_adapters_conversation_waits_for_an_approval_and_forks(latch, chat, loop):
    adapter = AdapterContext(latch, toolset=chat.toolset)
    own = Awaited(adapter.chat(chat.id), loop)
    id = chat.admit("wire", {"to": "x"}).approval
    assert not own.wait_for_approval(id, 0)
    latch.approve(id, by="ana")
    assert own.wait_for_approval(id, PATIENCE)

    run = own.admit("wire", {"to": "x"}).run
    own.record(run)
    assert [each.tool for each in own.fork("copy").history()] == ["wire"]


def test_a_denial_needs_a_note_and_is_final(latch, chat):
    id = chat.admit("wire", {"to": "x"}).approval
    with pytest.raises(InvalidArgument, match="note"):
        latch.deny(id, note=" ")
    latch.deny(id, note="not our supplier")
    with pytest.raises(FailedPrecondition):
        latch.approve(id)
    with pytest.raises(NotFound):
        latch.approve("no-such-request")
    verdict = chat.admit("wire", {"to": "x"})
    assert verdict.reason == Reason.APPROVAL_DENIED and "not our supplier" in verdict.message


@pytest.mark.parametrize("name", ["charge", "*"])
def test_a_pause_lasts_until_it_is_resumed(latch, chat, name):
    arguments = {"order": 1, "amount": 1, "user": 1}
    latch.pause(name, note="incident")
    assert chat.admit("charge", arguments).reason == Reason.PAUSED
    latch.resume(name)
    assert chat.admit("charge", arguments)


def test_a_sidecar_with_no_operators_token_decides_nothing():
    with Sidecar() as sidecar, Client(sidecar.address, timeout=PATIENCE) as client:
        client.register([CHARGE])
        with pytest.raises(FailedPrecondition, match="operator's token"):
            client.approve("any")
