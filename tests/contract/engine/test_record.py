"""What the engine keeps for operators, and what they can change."""

import pytest

from toollatch import Call, FailedPrecondition, Outcome, Reason, bounds
from toollatch.core._core import Inspect, Settle, Usage
from toollatch.core.history import notes
from toollatch.core.operations.record import Event
from toollatch.core.operations.usage import Freeing
from toollatch.store.base import Order, Scan

PAY = {
    "name": "pay",
    "show": ["order"],
    "needsApproval": True,
    "failsWhen": "result.declined",
    "limits": {"once": {"max": 1, "per": ["args.order"], "scope": "toolset"}},
}


def entries(latch, **options):
    return latch._engine.execute(Inspect("", "c", **options)).entries


def scan(latch, order):
    ids, token = [], ""
    while True:
        heads, token = latch._engine.scan(Scan("default", order, 2, token))
        ids += [head.id for head in heads]
        if not token:
            return ids


def test_a_run_is_on_record_with_what_became_of_it(start, clock):
    latch = start([PAY])
    revision, began = latch.describe().revision, clock.now
    arguments = {"order": 7, "card": "secret"}
    assert not latch.conversation("c").admit("pay", arguments)
    run = latch.conversation("c").admit("pay", arguments, approved=True, approver="desk 4").run
    clock.now += 3600
    latch = start([PAY, {"name": "new"}])
    assert entries(latch)[1].doubtful  # though nobody has touched it
    latch._engine.execute(Settle("", "c", run, Outcome.SUCCEEDED, "support", "on the statement"))

    refusal, record = entries(start())
    assert (refusal.what.reason, refusal.what.rule) == (Reason.APPROVAL_NEEDED, "pay.needsApproval")
    assert (record.id, record.outcome, record.revision) == (run, Outcome.SUCCEEDED, revision)
    assert (record.started, record.approver, record.shown) == (began * 1e6, "desk 4", {"order": 7})
    assert record.revised.what == notes.Revised(0, 1, True, "support", "on the statement")


def test_counts_follow_a_settlement(start, clock):
    chat = start([PAY]).conversation("c")
    run = chat.admit("pay", {"order": 7}, approved=True).run
    with pytest.raises(FailedPrecondition, match="within its lease"):
        start()._engine.execute(Settle("", "c", run, Outcome.FAILED))
    clock.now += 3600
    start()._engine.execute(Settle("", "c", run, Outcome.FAILED))
    assert start().conversation("other").admit("pay", {"order": 7}, approved=True)


def test_refusals_on_record_are_bounded(start):
    tools = [{"name": "free"}]
    for _ in range(2):
        start(tools).conversation("c").admit_all([Call("nothing")] * 30)
    assert len(entries(start())) == bounds.MAX_REFUSALS_IN_A_ROW
    latch = start()
    for _ in range(2):
        latch.conversation("c").admit_all([Call("free"), *[Call("nothing")] * 20] * 40)
    page = latch._engine.execute(Inspect("", "c", limit=2000))
    assert sum(isinstance(entry, Event) for entry in page.entries) == bounds.MAX_REFUSALS
    assert page.refusals == 2 * 30 + 2 * 20 * 40


def test_refusals_are_still_counted_once_a_lease_has_ended(start, clock):
    latch = start([{"name": "free"}])
    latch.conversation("c").admit_all([Call("free"), Call("nothing")])
    clock.now += 3600
    assert latch._engine.execute(Inspect("", "c")).refusals == 1


def test_the_record_comes_in_pages(start):
    latch = start([{"name": "free"}])
    latch.conversation("c").admit_all([Call("free"), Call("nothing"), Call("nothing")] * 3)
    latch.conversation("c").reset_all(by="support", note="a new start")
    paged, place = [], 0
    while True:
        page = latch._engine.execute(Inspect("", "c", place, limit=2))
        paged += page.entries
        if not (place := page.next_start):
            break
    assert tuple(paged) == entries(latch) and len(paged) == 10
    assert paged[-1].what == notes.Cleared((), "support", "a new start")


def test_conversations_are_found_in_each_order(start, clock):
    latch = start([{"name": "free"}])
    for id, outcome in zip("cadbe", [3, 1, 3, 2, 3], strict=True):
        clock.now += 1
        latch.conversation(id).record(Call("free"), outcome)
    clock.now += 1
    latch.conversation("c").fork("f")
    latch = start()
    assert scan(latch, Order.LATEST) == list("febdac")
    assert scan(latch, Order.ID) == list("abcdef")
    assert scan(latch, Order.OPEN) == list("cde")


def test_a_conversations_own_count_can_be_freed(start):
    latch = start([{"name": "text", "limits": {"few": {"max": 2}}}])
    for _ in range(2):
        latch.conversation("c").record(Call("text"))
    assert "text" not in latch.conversation("c").query()
    [limit] = latch._engine.limits("")
    freeing = Freeing("support", "a mistake")
    assert latch._engine.execute(Usage("", "c", limit, [limit.id], freeing)).used == 2
    latch = start()
    assert "text" in latch.conversation("c").query()
    assert entries(latch)[-1].what == notes.Freed(limit.id, "text.few", 2, "support", "a mistake")
