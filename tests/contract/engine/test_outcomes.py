"""What Record makes of results and arguments that are not quite what it expects."""

import pydantic
import pytest

from toollatch import Admit, Call, Latch, Outcome, Reason

PAY = {"name": "pay", "rerun": "disabled", "failsWhen": "result.status != 'paid'"}
LOOK = {"name": "look", "keep": {"seen": {"key": "args.id", "value": "result"}}}
USE = {"name": "use", "require": ["kept.seen(args.id) == null"]}


def chat_on(*tools):
    return Latch(list(tools), state="memory").conversation("c")


@pytest.mark.parametrize(
    "tool_error, status, stored",
    [(False, "timeout", "UNKNOWN"), (True, "declined", "FAILED"), (True, "paid", "UNKNOWN")],
)
def test_only_a_tools_own_error_turns_doubt_into_failure(tool_error, status, stored):
    chat = chat_on(PAY)
    run = chat.admit("pay").run
    recorded = chat.record(run, Outcome.UNKNOWN, result={"status": status}, tool_error=tool_error)
    assert recorded.outcome.name == stored


@pytest.mark.parametrize("field, stored", [("status", "SUCCEEDED"), ("fee", "UNKNOWN")])
def test_a_result_that_holds_nan_is_unreadable_only_there(field, stored):
    chat = chat_on(PAY | {"failsWhen": f"result.{field} == null"})
    result = {"status": "paid", "fee": float("nan")}
    assert chat.record(chat.admit("pay").run, result=result).outcome.name == stored


def test_a_pydantic_model_is_a_result():
    receipt = pydantic.create_model("Receipt", status=(str, "paid"))()
    chat = chat_on(PAY)
    assert chat.record(chat.admit("pay").run, result=receipt).outcome == Outcome.SUCCEEDED


@pytest.mark.parametrize(
    "again, readable",
    [
        ({"arguments": {"id": "7"}, "validated": {"id": 7}}, True),
        ({"arguments": {"id": 7}}, True),
        ({"arguments": {"id": "7"}}, False),
        ({"arguments": {"id": "7"}, "validated": {"id": 8}}, False),
        ({}, False),
    ],
)
def test_keep_reads_the_arguments_that_admit_did_or_none(again, readable):
    chat = chat_on(LOOK | {"keep": {"seen": {"key": "args.id", "value": "args.id"}}}, USE)
    run = chat.admit("look", {"id": "7"}, validated={"id": 7}).run
    assert bool(chat.record(run, result=1, **again).warnings) != readable
    assert not chat.admit("use", {"id": 7})


def test_a_run_that_was_reset_does_not_wipe_out_a_later_value():
    chat = chat_on(LOOK, USE)
    old = chat.record(Call("look", {"id": 7}), Outcome.UNKNOWN).run
    chat.reset("look")
    chat.record(Call("look", {"id": 7}), result=1)
    chat.record(old, arguments={"id": 7}, result=2)
    assert not chat.admit("use", {"id": 7})


def test_an_approval_stays_spent_in_a_fork():
    chat = chat_on({"name": "wire", "needsApproval": True})
    chat.admit("wire", approved=True, request_id="yes")
    verdict = chat.fork("copy").admit("wire", approved=True, request_id="yes")
    assert verdict.reason == Reason.APPROVAL_NEEDED


def test_a_batch_that_takes_many_turns_keeps_its_order(start):
    slow = {"require": ["args.items.all(n, n >= 0)"], "limits": {"few": {"max": 30}}}
    latch = start([{"name": "pay", **slow}])
    verdicts = latch.batch([Admit("", "c", [Call("pay", {"items": [1] * 2500})])] * 40)
    assert [verdict.allowed for [verdict] in verdicts] == [True] * 30 + [False] * 10
