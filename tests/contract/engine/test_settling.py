"""Leases, settlements and conflicts."""

import shutil

import pytest

from toollatch import Call, FailedPrecondition, Latch, NotFound, Outcome, Reason
from toollatch.core._core import Inspect, Settle
from toollatch.core.operations.usage import Freeing
from toollatch.operators import counts
from toollatch.store.base import Order, Scan
from toollatch.v1.operator_pb2 import CountKey

REFUND = """
lease: 1m
tools:
  - name: refund
    rerun: disabled
    limits:
      once: {max: 1, per: [args.order], scope: toolset}
      tries: {max: 2, counts: attempts, scope: toolset}
"""
CHARGE = """
tools:
  - {name: http}
  - name: charge
    covers: [http]
    when: args.path == '/charge'
    failsWhen: result.status == 'declined'
    limits: {once: {max: 1, scope: toolset}}
  - {name: ship, prerequisites: [charge]}
"""


def settle(latch, run, outcome):
    return latch._engine.execute(Settle("default", "c", run, outcome))


def in_doubt(latch):
    """As a search finds them: through the store's index of conversations with an open run."""
    heads, _ = latch._engine.scan(Scan("default", Order.OPEN, 10))
    pages = [latch._engine.execute(Inspect("default", h.id, doubtful_only=True)) for h in heads]
    return [run for page in pages for run in page.entries]


@pytest.mark.parametrize("noticed_by", ["nobody", "query", "dry run", "dry runs", "admit", "reset"])
def test_a_lease_ends_when_it_ends_whoever_notices(start, clock, noticed_by):
    rules = "lease: 2s\ntools: [{name: sms, rerun: disabled, rerunWindow: 6s}, {name: other}]"
    chat = start(rules).conversation("c")
    chat.admit("sms")
    assert "sms" not in chat.query()
    clock.now += 5
    {
        "nobody": lambda: None,
        "query": chat.query,
        "dry run": lambda: chat.admit("other", dry_run=True),
        "dry runs": lambda: chat.admit_all([Call("other")] * 2, dry_run=True),
        "admit": lambda: chat.admit("other"),
        "reset": lambda: chat.reset("other"),
    }[noticed_by]()
    clock.now += 2.9
    assert "sms" not in chat.query() and not chat.admit("sms", dry_run=True)
    clock.now += 0.2
    assert "sms" in chat.query() and start().conversation("c").admit("sms")


def test_looking_stores_nothing(start, clock):
    """A longer lease would show it: the run is still pending under that."""
    latch = start("lease: 2s\ntools: [{name: pay}]")
    chat = latch.conversation("c")
    chat.admit("pay")
    clock.now += 5
    chat.query(explain=True), chat.admit_all([Call("pay")] * 30, dry_run=True)
    assert [run.outcome for run in chat.history()] == [Outcome.UNKNOWN]
    chat = start("lease: 1h\ntools: [{name: pay}]").conversation("c")
    assert [run.outcome for run in chat.history()] == [None]


def test_a_settlement_dates_from_the_end_of_the_lease(start, clock):
    latch = start("""
    lease: 1m
    tools:
      - {name: verify, validFor: 5m, limits: {rate: {max: 1, window: 5m, scope: toolset}}}
      - {name: wire, prerequisites: [verify]}
    """)
    chat = latch.conversation("c")
    run = chat.admit("verify").run
    clock.now += 361
    settle(latch, run, Outcome.SUCCEEDED)
    assert not chat.admit("wire") and latch.conversation("other").admit("verify")


def test_a_success_after_a_settlement_as_failed_is_a_conflict(start, clock):
    latch = start(REFUND)
    run = latch.conversation("c").admit("refund", {"order": 1}).run
    clock.now += 61
    settle(latch, run, Outcome.FAILED)
    assert in_doubt(latch) == []
    for outcome in Outcome.SUCCEEDED, Outcome.SUCCEEDED, Outcome.FAILED:
        recorded = start().conversation("c").record(run, outcome)
        assert recorded.outcome == Outcome.UNKNOWN and "conflict" in recorded.warnings[0]

    latch = start()
    [listed] = in_doubt(latch)
    assert listed.id == run and listed.conflict
    assert latch.conversation("c").admit("refund", {"order": 2}).reason == Reason.RUN_LIMIT
    assert latch.conversation("d").admit("refund", {"order": 1}).rule == "refund.once"
    assert latch.conversation("d").admit("refund", {"order": 2}), "it is one attempt, not two"
    settle(latch, run, Outcome.SUCCEEDED)
    assert [each.id for each in in_doubt(start())] == []


def test_an_agent_cannot_change_its_own_failure(start):
    chat = start(REFUND).conversation("c")
    run = chat.admit("refund", {"order": 1}).run
    chat.record(run, Outcome.FAILED)
    with pytest.raises(FailedPrecondition):
        chat.record(run)


def test_a_conflict_puts_values_in_doubt_that_were_looked_up_before_it(start):
    latch = start("""
    tools:
      - {name: look, readOnly: true, keep: {balance: result}}
      - {name: take, require: kept.balance() > 0, keep: {balance: "0"}}
    """)
    chat = latch.conversation("c")
    chat.record(Call("look"), result=1)
    run = chat.admit("take").run
    chat.record(run, Outcome.UNKNOWN)
    settle(latch, run, Outcome.FAILED)
    chat.record(Call("look"), result=1)
    assert chat.admit("take", dry_run=True)
    chat.record(run)
    assert not chat.admit("take")


@pytest.mark.parametrize("outcome", [Outcome.FAILED, Outcome.SUCCEEDED])
def test_a_groups_unknown_run_is_listed_and_settled(start, outcome):
    chat, call = start(CHARGE).conversation("c"), {"path": "/charge"}
    run = chat.admit("http", call).run
    chat.record(run, result="502 Bad Gateway", arguments=call)
    latch = start()
    [listed] = in_doubt(latch)
    assert (listed.outcome, listed.unknown_groups) == (Outcome.SUCCEEDED, ("charge",))
    assert not latch.conversation("c").admit("ship")

    for _ in range(2):
        assert settle(latch, run, outcome).outcome == outcome
    for restart in (False, True):
        latch = start() if restart else latch
        assert in_doubt(latch) == []
        assert bool(latch.conversation("c").admit("ship", dry_run=True)) == (outcome == 1)
        assert bool(latch.conversation("d").admit("http", call, dry_run=True)) == (outcome == 2)


def test_a_restore_gives_no_run_id_out_again(tmp_path):
    def latch(folder):
        return Latch("tools: [{name: pay}]", state=tmp_path / folder / "state.db")

    (tmp_path / "live").mkdir()
    with latch("live") as live:
        live.conversation("c").admit("pay")
    shutil.copytree(tmp_path / "live", tmp_path / "restored")
    with latch("live") as live, latch("restored") as restored:
        lost, new = (each.conversation("c").admit("pay").run for each in (live, restored))
        assert lost != new
        with pytest.raises(NotFound):
            restored.conversation("c").record(lost, Outcome.FAILED)


def test_every_refusal_keeps_a_conversation_alive(clock):
    latch = Latch("tools: [{name: pay, rerun: disabled}]", state="memory", retain=90, clock=clock)
    chat = latch.conversation("c")
    chat.record(Call("pay"))
    for _ in range(30):
        clock.now += 60
        assert not chat.admit("pay")
    assert latch._engine.execute(Inspect("default", "c")).entries[-1].unrecorded == 10


@pytest.mark.parametrize("scope", ["conversation", "toolset"])
def test_a_freed_run_counts_again_in_every_form_once_it_has_succeeded(start, scope):
    limit = {"max": 1, "per": ["args.order"], "scope": scope}
    latch = start([{"name": "refund", "limits": {"once": limit}}])
    chat = latch.conversation("c")
    key = CountKey(
        limit="refund.once", per=["7"], conversation="c" if scope == "conversation" else ""
    )
    run = chat.admit("refund", {"order": "07"}).run
    chat.record(run, Outcome.UNKNOWN)
    for _ in range(2):
        assert not chat.admit("refund", {"order": "07"})
        counts.free(latch._engine, "default", key, Freeing("", ""))
        assert chat.admit("refund", {"order": "07"}, dry_run=True)
        chat.record(run)
