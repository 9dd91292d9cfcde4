"""Runs, outcomes and retries, through every kind of latch."""

import pytest

from toollatch import Call, FailedPrecondition, NotFound, Outcome, Reason

SUCCEEDED, FAILED, UNKNOWN = Outcome


def states(chat):
    return [(run.tool, run.outcome) for run in chat.history()]


@pytest.mark.parametrize(
    ("outcome", "grants", "counts"),
    [(None, False, True), (SUCCEEDED, True, True), (FAILED, False, False), (UNKNOWN, False, True)],
)
def test_what_a_run_grants_and_uses_up(chat, outcome, grants, counts):
    chat.record(Call("sign_in"))
    run = chat.admit("pay").run
    if outcome:
        assert chat.record(run, outcome).run == run

    listing = chat.query()
    assert ("receipt" in listing, "pay" in listing) == (grants, not counts)
    assert chat.admit("receipt").allowed == grants
    assert chat.admit("pay").allowed == (not counts)


@pytest.mark.parametrize("first", Outcome)
def test_only_an_unknown_outcome_can_change(latch, toolset, first):
    for second in Outcome:
        chat = latch.conversation(second.name, toolset)
        run = chat.admit("pay").run
        chat.record(run, first)
        if first in (second, UNKNOWN):
            chat.record(run, second)
            assert states(chat) == [("pay", second)]
        else:
            with pytest.raises(FailedPrecondition):
                chat.record(run, second)
            assert states(chat) == [("pay", first)]


def test_questions_and_refusals_leave_no_run(chat):
    chat.query(explain=True)
    assert not chat.admit("receipt").run
    dry = chat.admit("pay", dry_run=True)
    assert (dry.allowed, dry.run) == (True, "")
    assert chat.history() == []


@pytest.mark.parametrize("dry_run", [False, True])
def test_the_calls_of_one_admit_see_the_earlier_ones(chat, dry_run):
    calls = [Call("sign_in"), Call("pay"), Call("pay"), Call("receipt")]
    verdicts = chat.admit_all(calls, dry_run=dry_run)
    assert [(verdict.tool, verdict.reason) for verdict in verdicts] == [
        ("sign_in", None),
        ("pay", None),
        ("pay", Reason.RUN_LIMIT),
        ("receipt", Reason.PREREQUISITES_RUNNING),
    ]
    assert len(chat.history()) == (0 if dry_run else 2)


def test_a_turn_with_no_calls_has_no_verdicts(chat):
    assert chat.admit_all([]) == []
    assert chat.calls([]) == []


def test_a_recorded_call_is_kept_even_if_it_broke_a_rule(chat):
    assert chat.record(Call("pay")).violation is None
    again = chat.record(Call("pay"))
    garbled = chat.record(Call("find", "{oops"), UNKNOWN)

    assert again.violation.reason == Reason.RUN_LIMIT
    assert garbled.violation.reason == Reason.BAD_ARGUMENTS
    assert states(chat) == [("pay", SUCCEEDED), ("pay", SUCCEEDED), ("find", UNKNOWN)]
    assert [run.id for run in chat.history()[1:]] == [again.run, garbled.run]


def test_a_repeated_admit_gets_its_pending_run_back(chat):
    first = chat.admit("pay", {"sum": 1}, request_id="r")
    again = chat.admit("pay", '{"sum": 1.0}', request_id="r")
    assert (again.allowed, again.run) == (True, first.run)
    assert (first.replayed, again.replayed) == (False, True)

    assert chat.admit("pay", {"sum": 2}, request_id="r").reason == Reason.RUN_LIMIT
    assert chat.admit("pay", {"sum": 1}).reason == Reason.RUN_LIMIT
    chat.record(first.run)
    assert chat.admit("pay", {"sum": 1}, request_id="r").reason == Reason.RUN_LIMIT


def test_a_repeated_record_adds_nothing(chat):
    first = chat.record(Call("sign_in"), request_id="r")
    assert chat.record(Call("sign_in"), request_id="r").run == first.run
    assert chat.record(Call("sign_in")).run != first.run
    assert len(chat.history()) == 2


def test_reset_clears_ended_runs_only(chat):
    chat.record(Call("sign_in"))
    chat.record(Call("pay"))
    chat.reset("pay")
    assert chat.query().available == ("find", "sign_in", "pay")
    assert [run.reset for run in chat.history()] == [False, True]

    assert chat.admit("pay")
    chat.reset_all()
    assert chat.query().available == ("find", "sign_in")
    assert [run.reset for run in chat.history()] == [True, True, False]


def test_a_run_id_is_good_for_one_conversation_and_never_reused(latch, toolset, chat):
    other = latch.conversation("other", toolset)
    run = chat.admit("pay").run
    assert other.admit("pay").run != run
    with pytest.raises(NotFound):
        other.record(run)

    chat.delete()
    chat.delete()
    assert chat.history() == []
    assert chat.admit("pay").run not in ("", run)
    with pytest.raises(NotFound):
        chat.record(run)
    assert states(other) == [("pay", None)]


def test_toolsets_keep_their_conversations_apart(latch, toolset, tools, chat):
    latch.register(tools, f"{toolset}-b")
    assert chat.admit("pay")
    assert latch.conversation(chat.id, f"{toolset}-b").admit("pay")


def test_history_gives_every_run_in_order(chat):
    runs = [verdict.run for verdict in chat.admit_all([Call("sign_in")] * 1001)]
    history = chat.history()
    assert [run.id for run in history] == runs
    assert all(0 <= run.age < 180 for run in history)


def test_a_named_approval_runs_once_and_only_its_own_retry_gets_the_run(latch, toolset, chat):
    def admit(request_id, on=chat):
        return on.admit("send", approved=True, request_id=f"approval:{request_id}")

    latch.register([{"name": "send", "needsApproval": True}], toolset)
    first = admit("yes:1")
    assert (admit("yes:1").run, admit("yes:1").replayed) == (first.run, True)
    assert admit("yes:2").reason is Reason.APPROVAL_NEEDED
    chat.record(first.run, Outcome.FAILED)
    chat.record(admit("yes:3").run)
    for spent in (admit("yes:3"), admit("yes:4"), admit("yes:4", chat.fork("copy"))):
        assert spent.reason is Reason.APPROVAL_NEEDED
    assert admit("another:1")
