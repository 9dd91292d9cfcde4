"""`with chat.call(...)`, through every kind of latch."""

import asyncio
import contextvars
import pickle

import pytest

from toollatch import Call, Latch, Outcome, Reason, Refused, current_run
from toollatch.core.wording import SAFE_TO_REPEAT


class Declined(Exception):
    pass


def outcomes(chat):
    return [run.outcome for run in chat.history()]


def test_a_run_is_pending_inside_the_block_and_succeeded_after(chat):
    guard = chat.call("pay", {"sum": 5})
    assert outcomes(chat) == []
    with guard:
        assert [(run.id, run.outcome) for run in chat.history()] == [(guard.verdict.run, None)]
    assert outcomes(chat) == [Outcome.SUCCEEDED]


def test_the_current_run_is_the_innermost_block_that_is_still_open():
    rules = [{"name": "sign_in"}, {"name": "pay", "rerun": "disabled"}]
    chat = Latch(rules, state="memory").conversation("c")
    with chat.call("sign_in") as outer:
        with chat.call("pay") as inner:
            assert current_run() is inner.verdict
            left_behind = contextvars.copy_context()
        with pytest.raises(Refused), chat.call("pay"):
            pytest.fail("it paid twice")
        with chat.call("sign_in"), pytest.raises(LookupError, match="two keys"):
            current_run()
        assert current_run() is outer.verdict
        with pytest.raises(LookupError):
            left_behind.run(current_run)
    with pytest.raises(LookupError):
        current_run()


def test_guards_try_a_doubtful_call_again_under_its_key(latch, toolset, chat):
    latch.register([{"name": "pay", "idempotentFor": "1h"}, {"name": "find"}], toolset)
    with pytest.raises(TimeoutError), chat.call("pay") as first:
        raise TimeoutError
    assert not chat.admit("pay")  # nothing says that this caller passes the key on
    [second] = chat.calls([Call("pay")])
    with second:
        assert second.verdict.key == first.verdict.key != ""
    with chat.call("find") as other:
        other.doubt()
    assert [guard.advice for guard in (first, second, other)] == [f" {SAFE_TO_REPEAT}", "", ""]
    assert outcomes(chat) == [Outcome.SUCCEEDED, Outcome.UNKNOWN]


def test_a_refused_block_never_runs(chat):
    with pytest.raises(Refused) as caught, chat.call("receipt"):
        pytest.fail("it ran")
    refused = pickle.loads(pickle.dumps(caught.value))  # as a process pool would
    assert refused.verdict.reason == Reason.PREREQUISITES_MISSING
    assert str(refused) == refused.verdict.message
    assert outcomes(chat) == []


def test_an_exception_is_unknown_unless_it_is_declared_clean(chat):
    for error in (Declined, TimeoutError, KeyboardInterrupt, asyncio.CancelledError):
        with pytest.raises(error), chat.call("sign_in", clean_failures=(Declined,)):
            raise error
    assert outcomes(chat) == [Outcome.FAILED, *[Outcome.UNKNOWN] * 3]


def test_a_declared_outcome_stands(chat):
    with chat.call("pay") as guard:
        guard.fail()
    with pytest.raises(Declined), chat.call("pay") as guard:
        guard.fail()
        raise Declined
    with chat.call("pay") as guard:
        guard.doubt()
    assert outcomes(chat) == [Outcome.FAILED, Outcome.FAILED, Outcome.UNKNOWN]
    with pytest.raises(RuntimeError, match="inside"):
        guard.fail()


def test_wrong_clean_failures_are_found_before_the_call(chat):
    with pytest.raises(TypeError):
        chat.call("pay", clean_failures=[Declined])
    with pytest.raises(TypeError):
        chat.calls([Call("pay")], clean_failures=[Declined])
    assert outcomes(chat) == []


def test_a_guard_is_good_for_one_run(chat):
    for guard in (chat.call("sign_in"), *chat.calls([Call("sign_in")])):
        with guard, pytest.raises(RuntimeError, match="one run"):
            guard.__enter__()
        with pytest.raises(RuntimeError, match="one run"):
            guard.__enter__()
    assert outcomes(chat) == [Outcome.SUCCEEDED] * 2


def test_one_turn_is_admitted_together(chat):
    first, second, unused = chat.calls([Call("pay"), Call("pay"), Call("sign_in")])
    assert outcomes(chat) == [None, None]
    with first:
        first.release()
        assert outcomes(chat) == [None, None]
    with pytest.raises(Refused), second:
        pytest.fail("it paid twice")

    for guard in (first, second, unused):
        guard.release()
    assert outcomes(chat) == [Outcome.SUCCEEDED, Outcome.FAILED]
    with pytest.raises(RuntimeError, match="released"), unused:
        pytest.fail("it ran on a run that was given back")


def test_a_record_that_fails_hides_neither_result_nor_exception(chat, caplog):
    with chat.call("pay", {"card": "planted"}) as guard:
        chat.delete()
    with pytest.raises(Declined), chat.call("pay"):
        chat.delete()
        raise Declined

    assert guard.verdict.run in caplog.messages[0]
    assert "as succeeded" in caplog.messages[0]
    assert "as unknown" in caplog.messages[1]
    assert "planted" not in caplog.text
