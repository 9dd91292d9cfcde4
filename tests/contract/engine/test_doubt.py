"""Kept values while a run that would write them has no outcome, and when runs overlap."""

import pytest

from toollatch import Call, Outcome, Reason
from toollatch.core._core import Inspect, Settle

BANK = """
lease: 1m
tools:
  - {name: look, readOnly: true, keep: {balance: result}}
  - {name: reload, keep: {balance: result}}
  - {name: add, keep: {balance: "sum([kept.balance(), args.n])"}}
  - {name: copy, keep: {copied: kept.balance()}}
  - {name: has, require: kept.balance() == args.n}
  - {name: has_copied, require: kept.copied() == args.n}
  - name: take
    limits: {funds: {max: kept.balance(), sum: args.n, counts: running}}
    keep: {balance: "sum([kept.balance(), -args.n])"}
"""
SHOP = """
tools:
  - {name: look, readOnly: true, keep: {status: {key: args.id, value: result}}}
  - {name: reload, keep: {status: {key: args.id, value: result}}}
  - {name: set, keep: {status: {key: args.id, value: args.to}}}
  - name: claim
    require: kept.status(args.id) == null
    keep: {status: {key: args.id, value: result}}
  - {name: has, require: kept.status(args.id) == args.status}
  - {name: flag, keep: {flagged: {each: result, key: item}}}
  - {name: is_flagged, require: kept.flagged(args.id) == true}
"""


def begin(chat, tool, **arguments):
    """Starts a run, and gives the function that ends it."""
    verdict = chat.admit(tool, arguments)
    assert verdict, verdict

    def end(result=None, outcome=Outcome.SUCCEEDED):
        return chat.record(verdict.run, outcome, result=result, arguments=arguments)

    end.run = verdict.run
    return end


def timed_out(chat, tool, **arguments):
    end = begin(chat, tool, **arguments)
    end(outcome=Outcome.UNKNOWN)
    return end


def reads(chat, tool="has", **arguments):
    verdict = chat.admit(tool, arguments, dry_run=True)
    if verdict:
        return "yes"
    assert verdict.reason == Reason.CONDITION_FAILED
    if "is false" in verdict.cause:
        return "no"
    return "error" if verdict.cause else "wait" if "wait for" in verdict.message else "look"


def settle(latch, run, outcome):
    return latch._engine.execute(Settle("default", "c", run, outcome))


def in_doubt(latch):
    page = latch._engine.execute(Inspect("default", "c", doubtful_only=True))
    return [run.id for run in page.entries]


@pytest.fixture
def bank(start):
    chat = start(BANK).conversation("c")
    begin(chat, "look")(100)
    return chat


def test_a_pending_runs_doubt_ends_only_with_its_outcome(bank, start):
    end = begin(bank, "add", n=5)
    begin(bank, "look")(100)
    assert reads(bank, n=100) == reads(start().conversation("c"), n=100) == "wait"
    start().conversation("c").record(end.run, Outcome.FAILED)
    assert reads(start().conversation("c"), n=100) == "yes"


def test_only_a_look_up_that_starts_afterwards_ends_an_unknown_runs_doubt(bank, clock):
    begin(bank, "add", n=5)
    clock.now += 59
    early = begin(bank, "look")
    clock.now += 2
    assert reads(bank, n=100) == "look"
    early(100)
    assert reads(bank, n=100) == "look"
    begin(bank, "look")(105)
    assert reads(bank, n=105) == "yes"


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_limit_sees_the_doubt_of_an_earlier_call_of_its_request(bank, dry_run):
    calls = [Call("take", {"n": 1}), Call("take", {"n": 2})]
    verdicts = bank.admit_all(calls, dry_run=dry_run)
    assert [(v.reason, v.cause) for v in verdicts] == [(None, ""), (Reason.CONDITION_FAILED, "")]


def test_pending_runs_each_have_their_turn(bank):
    first, second = begin(bank, "add", n=5), begin(bank, "add", n=7)
    second(), first()
    assert reads(bank, n=112) == "yes"


@pytest.mark.parametrize(
    "outcome, balance, copied", [(Outcome.FAILED, 107, "yes"), (Outcome.SUCCEEDED, 112, "error")]
)
def test_a_keep_inherits_an_unknown_runs_doubt(bank, start, outcome, balance, copied):
    late = timed_out(bank, "add", n=5)
    begin(bank, "add", n=7)()
    begin(bank, "copy")()
    chat = start().conversation("c")
    assert reads(chat, n=107) == reads(chat, "has_copied", n=107) == "look"
    chat.record(late.run, outcome, arguments={"n": 5})
    assert (reads(chat, n=balance), reads(chat, "has_copied", n=107)) == ("yes", copied)


def test_a_late_deposit_that_a_look_up_may_have_seen_is_not_added_again(bank):
    late = timed_out(bank, "add", n=5)
    begin(bank, "look")(105)
    begin(bank, "add", n=1)()
    assert "looked up after" in late().warnings[0]
    assert reads(bank, n=111) == reads(bank, n=106) == "error"


def test_a_reset_ends_the_doubt_and_leaves_the_old_value(bank):
    timed_out(bank, "add", n=5)
    bank.reset("add")
    assert reads(bank, n=100) == "yes"


def test_a_fork_has_the_values_and_their_doubt(bank):
    begin(bank, "add", n=5)()
    assert reads(bank.fork("before"), n=105) == "yes"
    end = begin(bank, "add", n=1)
    copy = bank.fork("during")
    end()
    assert (reads(bank, n=106), reads(copy, n=105)) == ("yes", "look")


def test_a_keep_that_is_added_while_its_run_is_pending_puts_every_key_in_doubt(start):
    chat = start("tools: [{name: set}]").conversation("c")
    begin(chat, "set", id=1, to="paid")
    assert reads(start(SHOP).conversation("c"), id=2, status=None) == "wait"


@pytest.mark.parametrize(
    "tool, absent, kept",
    [("look", "yes", "yes"), ("reload", "yes", "wait"), ("set", "wait", "wait")],
)
def test_what_each_kind_of_keep_puts_in_doubt(start, tool, absent, kept):
    chat = start(SHOP).conversation("c")
    begin(chat, "look", id=1)("open")
    begin(chat, "look", id=3)("open")
    begin(chat, tool, id=1), begin(chat, tool, id=2)
    assert (reads(chat, id=2, status=None), reads(chat, id=1, status="open")) == (absent, kept)
    assert reads(chat, id=3, status="open") == "yes"


def test_a_call_that_checks_a_value_puts_its_absence_in_doubt(start):
    chat = start(SHOP).conversation("c")
    calls = [Call("claim", {"id": id}) for id in (7, "7", "07", 8)]
    assert list(map(bool, chat.admit_all(calls))) == [True, False, False, True]


@pytest.mark.parametrize(
    "slow, quick, read",
    [
        ("look", "set", {"old": "no", "new": "yes"}),
        ("reload", "set", {"old": "error", "new": "error"}),
        ("reload", "look", {"old": "yes", "new": "no"}),
        ("set", "reload", {"old": "yes", "new": "no"}),
    ],
)
def test_a_slow_run_and_a_quick_one_write_one_key(start, slow, quick, read):
    chat = start(SHOP).conversation("c")
    end = begin(chat, slow, id=1, to="old")
    begin(chat, quick, id=1, to="new")("new")
    end("old")
    assert {status: reads(chat, id=1, status=status) for status in read} == read


def test_a_late_outcome_does_not_undo_a_later_change(start):
    chat = start(SHOP).conversation("c")
    late = timed_out(chat, "set", id=1, to="old")
    begin(chat, "set", id=1, to="new")()
    late()
    assert reads(chat, id=1, status="old") == "error"


def test_another_spelling_of_a_key_is_never_absent_or_stale(start):
    chat = start(SHOP).conversation("c")
    begin(chat, "look", id=7)("open")
    assert (reads(chat, id="7", status="open"), reads(chat, id="07", status=None)) == (
        "yes",
        "error",
    )
    begin(chat, "set", id="07", to="shipped")()
    assert reads(chat, id=7, status="open") == "error"


def test_a_key_that_is_true_stays_so_through_doubt_and_errors(start):
    chat = start(SHOP).conversation("c")
    begin(chat, "flag")(["a"])
    end = begin(chat, "flag")
    assert reads(chat, "is_flagged", id="a") == "yes"
    assert end("no list").warnings
    assert [reads(chat, "is_flagged", id=id) for id in "ab"] == ["yes", "error"]


def test_a_settlement_keeps_what_needs_nothing_that_is_missing(start):
    latch = start("""
    tools:
      - name: cancel
        keep:
          status: {key: args.id, value: "'cancelled'"}
          by: {key: args.id, value: "context.?user.orValue('nobody')"}
      - {name: has, require: kept.status(args.id) == 'cancelled'}
      - {name: has_by, require: kept.by(args.id) == 'nobody'}
    """)
    chat = latch.conversation("c")
    begin(chat, "cancel", id=1)()
    settle(latch, timed_out(chat, "cancel", id=2).run, Outcome.SUCCEEDED)
    assert [reads(chat, id=id) for id in (1, 2)] == ["yes", "yes"]
    assert [reads(chat, "has_by", id=id) for id in (1, 2)] == ["yes", "error"]


def test_a_read_only_run_is_listed_only_where_it_holds_something_up(start):
    latch = start("""
    tools:
      - {name: look, readOnly: true, keep: {seen: result}}
      - {name: once, readOnly: true, rerun: disabled}
      - {name: browse, readOnly: true, keep: {tainted: "true"}}
      - {name: all, covers: ["*"], limits: {one: {max: 1, counts: running}}}
    """)
    runs = [timed_out(latch.conversation("c"), tool).run for tool in ("look", "once", "browse")]
    assert in_doubt(latch) == runs[1:]


def test_an_error_never_gets_the_authors_message(start):
    rule = {"that": "args.user == 'ada'", "message": "That is another customer's."}
    chat = start([{"name": "pay", "require": [rule]}]).conversation("c")
    assert chat.admit("pay", {"user": "bo"}).message == rule["message"]
    assert "could not be checked" in chat.admit("pay").message


def test_a_late_change_does_not_undo_what_a_read_only_tool_has_raised(start):
    rules = """
    - {name: browse, readOnly: true, keep: {tainted: "true"}}
    - {name: clean, keep: {tainted: "false"}}
    - {name: has, require: kept.tainted() == false}
    """
    chat = start(rules).conversation("c")
    cleaned = timed_out(chat, "clean")
    begin(chat, "browse")()
    assert cleaned().warnings and reads(chat) == "error"


def test_true_is_another_value_than_one(start):
    chat = start(BANK).conversation("c")
    first, second = begin(chat, "reload"), begin(chat, "reload")
    first(True)
    assert second(1).warnings and reads(chat, n=1) == "error"


def test_a_look_up_that_names_no_key_does_not_hide_an_overlap(start):
    chat = start(SHOP).conversation("c")
    slow = begin(chat, "reload", id=1)
    begin(chat, "set", id=1, to="cancelled")()
    begin(chat, "look")("pending")
    assert slow("pending").warnings and reads(chat, id=1, status="pending") == "error"


def test_an_item_that_falls_back_on_its_earlier_value_speaks_for_no_other(start):
    rules = """
    - name: count
      readOnly: true
      keep:
        stock: {each: result, key: item.id, value: "has(item.n) ? item.n : kept.stock(item.id)"}
    - {name: add, keep: {stock: {key: args.id, value: kept.stock(args.id) + args.n}}}
    - {name: has, require: kept.stock(args.id) == args.n}
    """
    chat = start(rules).conversation("c")
    begin(chat, "count")([{"id": 1, "n": 10}, {"id": 2, "n": 3}])
    added = begin(chat, "add", id=1, n=5)
    begin(chat, "count")([{"id": 1, "n": 15}, {"id": 2}])
    assert added().warnings and reads(chat, id=1, n=20) == "error"
    assert reads(chat, id=2, n=3) == "yes"


def test_a_limit_in_doubt_says_to_wait_within_one_request_too(start):
    chat = start(BANK).conversation("c")
    begin(chat, "look")(100)
    first, second = chat.admit_all([Call("take", {"n": 60}), Call("take", {"n": 60})])
    assert first and second.reason == Reason.CONDITION_FAILED
    assert second == chat.admit("take", {"n": 60})


def test_a_slow_look_up_does_not_undo_a_change_to_another_spelling(start):
    chat = start(SHOP).conversation("c")
    slow = begin(chat, "look", id="07")
    begin(chat, "set", id=7, to="cancelled")()
    assert slow("pending").warnings and reads(chat, id="07", status="pending") == "error"
    begin(chat, "look", id="07")("cancelled")
    assert reads(chat, id="07", status="cancelled") == "yes"


@pytest.mark.parametrize(
    "rule, read",
    [
        ("rerun: disabled", "look"),
        ("needsApproval: args.id > 9", "look"),
        ("limits: {once: {max: 1, per: [args.id]}}", "look"),
        ("limits: {one: {max: 1, counts: running}}", "yes"),
    ],
)
def test_an_actions_result_puts_an_absent_value_in_doubt(start, rule, read):
    chat = start(f"""
    tools:
      - {{name: refund, {rule}, keep: {{receipt: {{key: args.id, value: result}}}}}}
      - {{name: has, require: kept.receipt(args.id) == null}}
    """).conversation("c")
    timed_out(chat, "refund", id=1)
    assert (reads(chat, id=1), reads(chat, id=2)) == (read, "yes")
