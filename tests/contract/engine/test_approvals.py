"""A named yes starts one run, and a named no is final."""

import pytest

from toollatch import Call, Outcome, Reason
from toollatch.core._core import Inspect

RULES = """
tools:
  - {name: look}
  - name: pay
    needsApproval: args.n > 10
    parameters: {properties: {n: {type: integer}}}
"""


def pay(n=50, name="A", approved=True):
    return Call("pay", {"n": n}, approved, approver="ada", approval=name)


def reasons(chat, *calls, **options):
    return [verdict.reason for verdict in chat.admit_all(calls, **options)]


@pytest.mark.parametrize("again", [pay(), pay("50"), pay(60), pay(1)])
@pytest.mark.parametrize("outcome", [None, Outcome.SUCCEEDED, Outcome.UNKNOWN])
def test_a_yes_is_spent_by_its_run(start, again, outcome):
    chat = start(RULES).conversation("c")
    [first] = chat.admit_all([pay()])
    if outcome:
        chat.record(first.run, outcome)
    chat.reset_all()
    chat = start().conversation("c")
    assert reasons(chat, Call("look"), again) == [None, Reason.APPROVAL_NEEDED]
    assert reasons(chat, pay(name="B")) == [None]


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_name_starts_one_run_of_a_request(start, dry_run):
    chat = start(RULES).conversation("c")
    assert reasons(chat, pay(), pay(60), dry_run=dry_run) == [None, Reason.APPROVAL_NEEDED]
    assert bool(chat.admit_all([pay()])[0]) == dry_run


def test_a_failed_run_gives_the_yes_back_to_its_own_call(start):
    chat = start(RULES).conversation("c")
    chat.record(chat.admit_all([pay()])[0].run, Outcome.FAILED)
    assert reasons(chat, pay(60), pay("50"), pay()) == [8, None, 8]


def test_a_retry_gets_its_pending_run_back(start):
    chat = start(RULES).conversation("c")
    first, retry = (chat.admit_all([pay()], request_id="r")[0] for _ in range(2))
    assert retry.replayed and retry.run == first.run


def test_a_no_is_final_and_on_record_however_many_refusals_came_before(start):
    chat = start(RULES).conversation("c")
    chat.admit_all([Call("pay", {"n": 50})] * 25)
    assert reasons(chat, pay(approved=False)) == [Reason.APPROVAL_DENIED]
    latch = start()
    assert reasons(latch.conversation("c"), pay(), pay(1), pay(name="B")) == [11, 11, None]
    denial = latch._engine.execute(Inspect("default", "c")).entries[20].what
    assert (denial.reason, denial.approval, denial.approver) == (11, "A", "ada")


def test_a_no_holds_in_shadow_mode(start):
    chat = start("mode: shadow" + RULES).conversation("c")
    assert not chat.admit_all([pay(approved=False)])[0]


def test_a_fork_asks_again(start):
    chat = start(RULES).conversation("c")
    chat.record(chat.admit_all([pay()])[0].run, Outcome.FAILED)
    chat.admit_all([pay(name="B", approved=False)])
    grandchild = chat.fork("child").fork("grandchild")
    assert reasons(grandchild, pay(), pay(name="B"), pay(name="C")) == [8, 8, None]
    assert reasons(chat, pay()) == [None]


def test_a_request_id_covers_each_approved_call_of_its_first_request_once(start):
    rules = RULES + "  - {name: ship, needsApproval: true, prerequisites: [look]}"
    paying, shipping = pay(name=""), Call("ship", approved=True)
    chat = start(rules).conversation("c")
    first = reasons(chat, paying, paying, shipping, request_id="approval:A:1")
    assert first == [None, None, Reason.PREREQUISITES_MISSING]
    chat = start().conversation("c")
    chat.record(Call("look"))
    second = reasons(chat, shipping, shipping, paying, pay(60, ""), request_id="approval:A:2")
    assert second == [None, 8, 8, 8]
