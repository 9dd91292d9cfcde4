"""How an engine keeps requests for an operator's approval, on every store."""

from pathlib import Path

import pytest

from toollatch import (
    Call,
    FailedPrecondition,
    Latch,
    NotFound,
    Outcome,
    Reason,
    ResourceExhausted,
    Unavailable,
)
from toollatch.core._core import Admit, Delete
from toollatch.store.base import Kind, Order, Scan

TOOLS = [{"name": "pay", "needsApproval": {"by": "operator", "within": "1h"}}]
SECRET = {"to": "a-private-account"}


def ask(latch, conversation="c", arguments=SECRET):
    return latch.conversation(conversation).admit("pay", arguments).approval


def waiting(latch):
    found, token = latch._engine.approvals("")
    while token:
        page, token = latch._engine.approvals("", token)
        found += page
    return [request.id for request in found]


def items(latch):
    with latch._engine.storage as storage:
        return storage.store.scan(Scan("default", Order.ID, 100, kind=Kind.ITEM))[0]


def test_a_request_and_its_decision_outlive_restarts(start):
    id = ask(start(TOOLS))
    [request], _ = start()._engine.approvals("")
    assert (request.id, request.conversation, request.arguments) == (id, "c", SECRET)
    for _ in range(2):
        start()._engine.decide("", id, True, "ann")
    with pytest.raises(FailedPrecondition):
        start()._engine.decide("", id, False, "bob", "no")
    assert waiting(start()) == [] and start()._engine.approval_ended("default", id)
    assert start().conversation("c").admit("pay", SECRET)


@pytest.mark.parametrize("end", ["decision", "lapse", "delete"])
def test_its_arguments_are_erased_when_it_ends(start, state, clock, end):
    id = ask(latch := start(TOOLS))
    if end == "decision":
        latch._engine.decide("", id, True)
    elif end == "delete":
        latch.conversation("c").delete()
    else:
        clock.now += 3601
        assert waiting(latch) == []
        latch._engine.maintain()
    assert [item.id for item in items(latch)] == [f"status:{id}"] * (end == "decision")
    if state.endswith(".db"):
        assert not any(b"a-private" in file.read_bytes() for file in Path(state).parent.iterdir())
    if end != "decision":
        with pytest.raises(NotFound):
            latch._engine.decide("", id, True)


def test_one_is_erased_although_the_rules_no_longer_ask(start, clock):
    ask(start(TOOLS))
    latch = start([{"name": "pay"}])
    latch._engine.maintain()
    clock.now += 3601
    latch._engine.maintain()
    assert items(latch) == []


def test_a_request_and_a_delete_in_one_round_leave_nothing(start):
    latch = start(TOOLS)
    latch._engine.execute_all([Admit("", "c", [Call("pay", SECRET)]), Delete("", "c")])
    assert items(latch) == []


@pytest.mark.parametrize(("count", "size"), [(70, 1), (12, 50_000)])
def test_pages_give_each_once_the_first_to_lapse_first(start, clock, count, size):
    latch, ids = start(TOOLS), []
    for number in range(count):
        clock.now += 1
        ids.append(ask(latch, str(number), {"text": "x" * size}))
    assert len(latch._engine.approvals("")[0]) < count
    assert waiting(latch) == ids


@pytest.mark.parametrize("id", ["", "x", "f" * 30, "f" * 14 + "\0", "f" * 5000])
def test_an_id_that_is_no_requests_is_not_found(start, id):
    with pytest.raises(NotFound):
        start(TOOLS)._engine.decide("", id, True)


def test_a_commit_that_fails_leaves_no_request(tmp_path, monkeypatch):
    def fail(*arguments):
        raise Unavailable("down")

    with Latch(TOOLS, state=tmp_path / "state.db") as latch:
        with monkeypatch.context() as patched, pytest.raises(Unavailable):
            patched.setattr(latch._engine.storage.store, "commit", fail)
            ask(latch)
        assert waiting(latch) == []
        assert [ask(latch)] == waiting(latch)


def test_two_engines_that_race_leave_one_request(shared_url, monkeypatch):
    with Latch(TOOLS, state=shared_url) as slow, Latch(state=shared_url) as quick:
        store, ids = slow._engine.storage.store, []

        def overtaken(*arguments):
            monkeypatch.undo()
            ids.append(ask(quick))
            return store.commit(*arguments)

        monkeypatch.setattr(store, "commit", overtaken)
        assert [ask(slow)] == ids == waiting(quick)


def test_in_memory_requests_count_toward_the_limit(clock):
    with Latch(TOOLS, state="memory", memory_limit=200_000, clock=clock) as latch:
        with pytest.raises(ResourceExhausted):
            for number in range(10):
                clock.now += 1
                ask(latch, str(number), {"text": "x" * 50_000})
        clock.now += 3600
        latch._engine.maintain()
        assert ask(latch, "later")


@pytest.mark.parametrize("start_of_name", ["", "x" * 2000], ids=["whole", "cut"])
def test_a_yes_is_for_the_context_that_was_shown(start, start_of_name):
    latch = start([TOOLS[0] | {"show": ["context.account"], "idempotentFor": "1h"}])

    def pay(account, **context):
        context["account"] = start_of_name + account
        return latch.conversation("c", context=context).admit("pay", SECRET, sends_key=True)

    latch.approve(id := pay(account="ada", request=1).approval)
    assert pay(account="bob").approval not in ("", id)
    latch.conversation("c").record(pay(account="ada", request=2).run, Outcome.UNKNOWN)
    assert not pay(account="bob")  # as another try
    assert pay(account="ada")


@pytest.mark.parametrize("then", [[], ["context.account", "context.region"]])
def test_a_no_outlasts_rules_that_show_other_context_and_do_not_ask(start, clock, then):
    def pay(latch, arguments=SECRET):
        chat = latch.conversation("c", context={"account": "ada", "region": "eu"})
        return chat.admit("pay", arguments)

    latch = start([TOOLS[0] | {"show": ["context.account"]}])
    latch.deny(pay(latch).approval, note="fraud")
    latch = start([{"name": "pay"} | ({"show": then} if then else {})])
    assert pay(latch).reason == Reason.APPROVAL_DENIED and pay(latch, {"other": 1})
    clock.now += 3600
    assert pay(latch)
