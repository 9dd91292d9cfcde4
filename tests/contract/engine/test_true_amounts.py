"""`actual`, adjustments, and settlements that carry a result."""

import pytest

from toollatch import Call, FailedPrecondition, Outcome

RULES = """
tools:
  - name: pay
    keep: {receipt: {key: args.amount, value: result.id}}
    limits:
      daily: {max: 100, sum: args.amount, actual: result.paid, window: 1h, scope: SCOPE}
  - {name: ship, require: "kept.receipt(args.amount) == 'r1'"}
"""


@pytest.fixture(params=["toolset", "conversation"])
def budget(request, start):
    """The keywords that name the count."""
    start(RULES.replace("SCOPE", request.param))
    return {"conversation": "c"} if request.param == "conversation" else {}


def pay(latch, amount, outcome=Outcome.SUCCEEDED, **result):
    chat = latch.conversation("c")
    run = chat.admit("pay", {"amount": amount}).run
    return chat.record(run, outcome, result={"id": "r0", "paid": amount} | result)


def has_room_for(latch, amount):
    fits = [
        latch.conversation("c").admit("pay", {"amount": a}, dry_run=True)
        for a in (amount, amount + 0.5)
    ]
    return [bool(verdict) for verdict in fits] == [True, False]


def test_the_true_amount_replaces_the_estimate(start, budget):
    pay(start(), 90, paid=40)
    assert has_room_for(start(), 60)
    for unusable in -1, "a lot":
        assert "the estimate stands" in pay(start(), 10, paid=unusable).warnings[0]
    assert has_room_for(start(), 40)
    pay(start(), 40, paid=45)
    assert not start().conversation("c").admit("pay", {"amount": 0})


def test_a_settlement_may_carry_the_result(start, budget):
    run = pay(start(), 90, Outcome.UNKNOWN).run
    found = {"note": "found", "result": {"id": "r1", "paid": 30}}
    with pytest.raises(FailedPrecondition, match="other arguments"):
        start().settle("c", run, Outcome.SUCCEEDED, arguments={"amount": 9}, **found)
    assert not start().settle("c", run, Outcome.SUCCEEDED, arguments={"amount": 90}, **found)
    assert has_room_for(start(), 70)
    assert start().conversation("c").admit("ship", {"amount": 90})


@pytest.mark.parametrize(("paid", "room"), [(70, 30), (20, 60)])
def test_a_result_after_the_settlement_can_only_raise_the_amount(start, clock, budget, paid, room):
    run = pay(start(), 40, Outcome.UNKNOWN).run
    start().settle("c", run, Outcome.SUCCEEDED, note="found")
    clock.now += 1800
    for _ in range(2):  # as when the first answer was lost
        start().conversation("c").record(run, result={"id": "r0", "paid": paid})
        assert start().conversation("c").admit("pay", {"amount": 0})
        assert has_room_for(start(), room)
    clock.now += 1801
    assert has_room_for(start(), 100)


def test_a_success_that_contradicts_a_settlement_counts_its_true_amount(start, budget):
    run = pay(start(), 50, Outcome.UNKNOWN).run
    start().settle("c", run, Outcome.FAILED, note="not found")
    for _ in range(2):
        start().conversation("c").record(run, result={"id": "r0", "paid": 80})
        assert has_room_for(start(), 20)
    start().settle("c", run, Outcome.SUCCEEDED, note="it was paid after all")
    assert has_room_for(start(), 20)


def test_an_adjustment_comes_off_the_oldest_successes(start, clock, budget):
    pay(start(), 20)
    clock.now += 1800
    pay(start(), 30)
    run = pay(start(), 40, Outcome.UNKNOWN).run
    with pytest.raises(FailedPrecondition, match="hold only 50"):
        start().adjust("pay.daily", amount=-51, note="refunds", **budget)
    start().adjust("pay.daily", amount=-25, note="refunds", **budget)
    assert has_room_for(start(), 35)
    clock.now += 1801
    assert has_room_for(start(), 35)
    start().settle("c", run, Outcome.FAILED, note="not found")
    assert has_room_for(start(), 75)
    start().adjust("pay.daily", amount=10, note="a fee", **budget)
    clock.now += 1801
    assert has_room_for(start(), 90)


def test_an_amount_can_be_added_before_the_first_call(start, budget):
    start().adjust("pay.daily", amount=10, note="paid by hand", **budget)
    assert has_room_for(start(), 90)


@pytest.mark.parametrize("scope", ["toolset", "conversation"])
def test_the_true_amount_leaves_the_estimate_of_an_earlier_attempt(start, scope):
    rules = RULES.replace("SCOPE", f"{scope}, counts: attempts")
    chat = start(rules.replace("    keep:", "    idempotentFor: 1h\n    keep:")).conversation("c")
    for outcome in Outcome.UNKNOWN, Outcome.SUCCEEDED:
        [verdict] = chat.admit_all([Call("pay", {"amount": 40}, sends_key=True)])
        chat.record(verdict.run, outcome, result={"id": "r0", "paid": 5})
    assert has_room_for(start(), 55)
