"""Idempotency keys, and tries under `idempotentFor`."""

import uuid

import pytest

from toollatch import Call, FailedPrecondition, Latch, NotFound, Outcome, Reason

CHARGE = """
lease: 1m
tools:
  - name: charge
    idempotentFor: 1h
    failsWhen: result.status == 'declined'
    limits:
      daily: {max: 100, sum: args.amount, window: 1d, scope: SCOPE}
      tries: {max: 4, counts: attempts, scope: SCOPE}
"""
SHARED = CHARGE.replace("SCOPE", "toolset")
PAID = {"status": "paid"}


def charge(chat, amount=60, **more):
    [verdict] = chat.admit_all([Call("charge", {"amount": amount}, sends_key=True, **more)])
    return verdict


def time_out(chat, amount=60):
    verdict = charge(chat, amount)
    assert chat.record(verdict.run, Outcome.UNKNOWN).retryable
    return verdict


def test_each_run_has_its_own_key(start):
    latch = start("tools: [{name: mail}]")
    keys = [latch.conversation(id).admit("mail").key for id in "aabb"]
    assert len(set(keys)) == 4
    assert [str(uuid.UUID(key, version=4)) for key in keys] == keys
    assert [run.key for run in start().conversation("a").history()] == keys[:2]


@pytest.mark.parametrize("scope", ["toolset", "conversation"])
def test_a_try_has_the_key_and_takes_only_attempts_again(start, scope):
    first = time_out(start(CHARGE.replace("SCOPE", scope)).conversation("c"))
    for number in 2, 3:
        again = time_out(start().conversation("c"))
        assert (again.key, again.run) == (first.key, f"{first.run}.{number}")
    chat = start().conversation("c")
    assert charge(chat, 41).rule == "charge.daily"
    assert (
        chat.record(charge(chat).run, Outcome.SUCCEEDED, result=PAID).outcome is Outcome.SUCCEEDED
    )
    assert charge(chat, 1).rule == "charge.tries"
    assert charge(chat).reason is Reason.SAME_PARAMETERS


def test_a_repeat_never_gets_a_new_key(start, clock):
    latch = start(SHARED)
    chat = latch.conversation("c")
    run = time_out(chat, 7).run
    assert chat.admit("charge", {"amount": 7}).rule == "charge.idempotentFor"  # it sends no key
    assert charge(chat, "7").rule == "charge.idempotentFor"
    assert charge(chat.fork("copy"), 7).rule == "charge.idempotentFor"
    both = chat.admit_all([Call("charge", {"amount": 7}, sends_key=True)] * 2)
    assert [verdict.run for verdict in both] == [f"{run}.2", ""]
    clock.now += 3600 - 59
    assert charge(chat, 7).rule == "charge.idempotentFor"
    latch.settle("c", f"{run}.2", Outcome.SUCCEEDED, note="found")
    assert charge(start().conversation("c"), 7).rule == "charge.idempotentFor"


def test_new_rules_only_shorten_the_deadline(start, clock):
    chat = start(SHARED.replace("    idempotentFor: 1h\n", "")).conversation("c")
    chat.record(charge(chat, 1).run, Outcome.UNKNOWN)
    chat = start(SHARED).conversation("c")
    assert not charge(chat, 1)
    time_out(chat, 2)
    clock.now += 600
    assert not charge(start(SHARED.replace("1h", "10m")).conversation("c"), 2)
    clock.now += 3600
    assert not charge(start(SHARED.replace("1h", "9h")).conversation("c"), 2)


@pytest.mark.parametrize("outcome", [Outcome.FAILED, Outcome.SUCCEEDED])
def test_a_try_that_fails_leaves_the_doubt(start, outcome):
    chat = start(SHARED).conversation("c")
    time_out(chat)
    recorded = chat.record(charge(chat).run, outcome, result={"status": "declined"})
    assert (recorded.outcome, recorded.retryable) == (Outcome.UNKNOWN, True)
    assert charge(chat, 41).rule == "charge.daily"


def test_reports_and_settlements_name_their_try(start, clock):
    latch = start(SHARED)
    chat = latch.conversation("c")
    first, second = time_out(chat).run, charge(chat).run
    chat.record(first, Outcome.FAILED)
    assert [run.outcome for run in chat.history()] == [None]
    clock.now += 61
    with pytest.raises(FailedPrecondition, match="tried again"):
        latch.settle("c", first, Outcome.FAILED, note="not found")
    with pytest.raises(NotFound):
        chat.record(f"{first}.3", Outcome.SUCCEEDED)
    chat.record(first, Outcome.SUCCEEDED, result=PAID)
    assert chat.record(second, Outcome.FAILED).outcome is Outcome.SUCCEEDED


def test_a_try_has_a_lease_of_its_own(start, clock):
    chat = start(SHARED).conversation("c")
    time_out(chat, 1)
    charge(chat, 2)
    clock.now += 30
    charge(chat, 1)
    clock.now += 31
    assert [run.outcome for run in chat.history()] == [None, Outcome.UNKNOWN]
    clock.now += 30
    assert [run.outcome for run in start().conversation("c").history()] == [Outcome.UNKNOWN] * 2


def test_a_try_takes_a_count_that_has_lapsed(start, clock):
    latch = start(SHARED.replace("1d", "5m"))
    time_out(latch.conversation("c"))
    clock.now += 301
    assert charge(latch.conversation("other"))
    assert charge(latch.conversation("c")).rule == "charge.daily"


def test_a_try_is_judged_without_its_run_and_by_every_other_rule(start, clock):
    chat = start("""
tools:
  - {name: check, undoneBy: [charge]}
  - {name: cancel}
  - name: charge
    idempotentFor: 1h
    rerun: disabled
    needsApproval: true
    prerequisites: [check]
    blockedBy: [cancel]
""").conversation("c")
    chat.record(Call("check"), Outcome.SUCCEEDED)
    chat.record(charge(chat, approved=True, approval="yes").run, Outcome.UNKNOWN)
    assert "charge" in chat.query() and not charge(chat, 61)
    time_out(chat)
    chat.record(Call("cancel"), Outcome.SUCCEEDED)
    assert charge(chat).reason is Reason.BLOCKED
    clock.now += 3600
    assert "charge" not in chat.query()


def test_a_try_that_is_spelled_anew_and_sent_twice_gets_one_answer(start):
    schema = {"type": "object", "properties": {"order": {"type": "integer"}}}
    tools = [{"name": "charge", "idempotentFor": "1h", "parameters": schema}]
    chat = start({"tools": tools}).conversation("c")
    first = chat.admit("charge", {"order": "7"}, sends_key=True)
    chat.record(first.run, Outcome.UNKNOWN)
    second = chat.admit("charge", {"order": 7}, sends_key=True, request_id="r")
    again = chat.admit("charge", {"order": 7}, sends_key=True, request_id="r")
    assert (second.key, again.run, again.replayed) == (first.key, second.run, True)


def test_a_try_has_even_the_arguments_that_the_schema_does_not_list(start):
    rules = "tools: [{name: charge, idempotentFor: 1h, parameters: {properties: {amount: {}}}}]"
    chat = start(rules).conversation("c")
    key = time_out(chat).key
    [other] = chat.admit_all([Call("charge", {"amount": 60, "to": "eve"}, sends_key=True)])
    assert other.reason is Reason.SAME_PARAMETERS
    assert charge(chat).key == key


@pytest.mark.parametrize("in_a_fork", [False, True])
def test_only_what_ends_after_a_try_began_lets_its_tool_run_again(start, in_a_fork):
    chat = start("""
tools:
  - {name: new_cart}
  - {name: charge, idempotentFor: 1h, rerun: disabled, rerunAfter: [new_cart]}
""").conversation("c")
    time_out(chat)
    chat.record(Call("new_cart"), Outcome.SUCCEEDED)
    chat.record(charge(chat).run, Outcome.SUCCEEDED)
    chat = chat.fork("copy") if in_a_fork else start().conversation("c")
    assert charge(chat, 61).reason is Reason.RUN_LIMIT
    chat.record(Call("new_cart"), Outcome.SUCCEEDED)
    assert charge(chat, 61)


def test_settling_a_group_does_not_hide_that_its_call_was_unknown(start):
    latch = start("""
tools:
  - {name: charge, idempotentFor: 1h}
  - {name: large, covers: [charge], when: args.amount > 50, failsWhen: result.declined}
""")
    chat = latch.conversation("c")
    run = time_out(chat).run
    chat.record(run, Outcome.SUCCEEDED, result=PAID)  # which leaves the group's run unknown
    latch.settle("c", run, Outcome.SUCCEEDED, note="found")
    assert charge(start().conversation("c")).rule == "charge.idempotentFor"


def test_a_repeat_for_another_count_is_no_try(start):
    once = "limits: {once: {max: 1, per: [context.cart], scope: toolset}}"
    latch = start(f"tools: [{{name: charge, idempotentFor: 1h, {once}}}]")
    first, second = (latch.conversation("c", context={"cart": cart}) for cart in (1, 2))
    key = time_out(first).key
    assert charge(second).reason is Reason.SAME_PARAMETERS
    assert charge(latch.conversation("c", context={"cart": "1", "request": 9})).key == key


def test_an_approved_request_is_remembered_after_another_try(start):
    chat = start("tools: [{name: charge, idempotentFor: 1h, needsApproval: true}]").conversation(
        "c"
    )
    first = {"approved": True, "sends_key": True, "request_id": "first"}
    chat.record(chat.admit("charge", **first).run, Outcome.UNKNOWN)
    chat.record(chat.admit("charge", sends_key=True, request_id="second").run)
    chat.reset("charge")
    assert chat.admit("charge", **first).reason is Reason.APPROVAL_NEEDED


def test_a_conversation_must_be_retained_for_as_long_as_a_key():
    with pytest.raises(FailedPrecondition, match="at least its idempotentFor"):
        Latch(SHARED, state="memory", retain="59m")
    Latch(SHARED, state="memory", retain="1h").close()
