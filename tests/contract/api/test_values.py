"""Context, results, validated arguments and forks reach the rules, on every kind of latch."""

from collections import UserDict

import pytest

from toollatch import Call, FailedPrecondition, InvalidArgument, Outcome, Reason

SUPPORT, GUEST = {"role": "support"}, {"role": "guest"}


@pytest.fixture
def chat(latch, toolset):
    latch.register(
        """
        tools:
          - name: get_order
            keep:
              total: {key: args.id, value: result.total}
              asker: context.role
          - name: refund
            require: ["context.role == 'support'", "args.amount <= kept.total(args.id)"]
          - {name: charge, failsWhen: result.declined, rerun: disabled, keepResult: true}
          - {name: mail, rerun: allowedWithDifferentParameters}
        """,
        toolset,
    )
    return latch.conversation("chat", toolset, context=SUPPORT)


def run(guard, result):
    with guard as entered:
        entered.result = result
    return entered


def refunds(chat, id, amount, **options):
    return chat.admit("refund", {"id": id, "amount": amount}, dry_run=True, **options).allowed


def test_a_requests_context_replaces_the_conversations(chat):
    run(chat.call("get_order", {"id": 1}), {"total": 5})
    refund = [Call("refund", {"id": 1, "amount": 5})]
    for context, allowed in [
        (None, True),
        (GUEST, False),
        ({}, False),
        ('{"role":"support"}', True),
    ]:
        assert ("refund" in chat.query(context=context)) is allowed
        assert bool(chat.filter(["refund"], context=context)) is allowed
        assert refunds(chat, 1, 5, context=context) is allowed
        assert chat.admit_all(refund, context=context)[0].allowed is allowed
        assert chat.calls(refund, context=context)[0].verdict.allowed is allowed


def test_each_guard_sends_its_own_result_and_arguments(chat):
    guards = chat.calls([Call("get_order", {"id": 1}), Call("get_order", {"id": 2})])
    for guard, total in zip(guards, (10, 20), strict=True):
        assert run(guard, {"total": total}).recorded.warnings == ()
    assert [refunds(chat, id, 15) for id in (1, 2)] == [False, True]


def test_record_takes_a_result_and_the_arguments_again(chat):
    verdict = chat.admit("get_order", {"id": 1})
    assert verdict.wants_result
    assert chat.record(verdict.run, result='{"total": 3}', arguments={"id": 1}).warnings == ()
    assert [refunds(chat, 1, amount) for amount in (3, 4)] == [True, False]
    with pytest.raises(InvalidArgument, match="its own arguments"):
        chat.record(Call("get_order"), arguments={"id": 1})


def test_a_result_can_fail_a_run_and_comes_back_to_a_duplicate(chat):
    assert run(chat.call("charge"), {"declined": True}).recorded.outcome is Outcome.FAILED
    charged = run(chat.call("charge"), {"declined": False})
    again = chat.admit("charge")
    assert (again.allowed, again.duplicate_of) == (False, charged.verdict.run)
    assert again.result == '{"declined":false}'


class Explosive(UserDict):
    def keys(self):
        raise ZeroDivisionError


@pytest.mark.parametrize(
    "result",
    [
        object(),
        {"total": "é" * (9 << 20)},
        {"total": float("nan")},
        Explosive(total=None),
        "\ud800",
    ],
    ids=["an object", "too large", "NaN", "its own error", "a surrogate"],
)
def test_a_result_that_cannot_be_sent_does_not_lose_the_outcome(chat, result, caplog):
    run(chat.call("get_order", {"id": 1}), result)
    assert [each.outcome for each in chat.history()] == [Outcome.SUCCEEDED]
    assert "get_order" in caplog.text
    assert not refunds(chat, 1, 0)


def test_a_result_that_no_rule_reads_is_not_even_encoded(chat):
    class Watched(UserDict):
        def keys(self):
            pytest.fail("it was read")

    guard = run(chat.call("mail"), Watched(to=None))
    assert guard.recorded.outcome is Outcome.SUCCEEDED
    with pytest.raises(RuntimeError, match="inside"):
        guard.result = "too late"


def test_validated_arguments_make_two_spellings_one_call(chat):
    assert chat.admit("mail", {"to": "7"}, validated={"to": 7})
    assert chat.admit("mail", {"to": "07"}, validated={"to": 7}).reason is Reason.SAME_PARAMETERS


def test_a_fork_has_the_history_and_the_context_and_then_goes_its_own_way(chat):
    run(chat.call("get_order", {"id": 1}), {"total": 5})
    copy = chat.fork("copy")
    assert copy.id == "copy"
    chat.reset_all(by="ada", note="a fresh start")
    assert [refunds(each, 1, 5) for each in (chat, copy)] == [False, True]
    with pytest.raises(FailedPrecondition):
        chat.fork("copy")
