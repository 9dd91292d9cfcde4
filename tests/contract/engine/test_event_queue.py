"""A receiver's queue: each event is claimed by one taker at a time, and stays until it is done."""

from contextlib import closing

import pytest

from toollatch import Call, Latch, Outcome
from toollatch.engine import event_queue
from toollatch.engine.engine import open_engine
from toollatch.engine.event_queue import Event, EventQueue


@pytest.fixture
def storage(state, clock):
    clock.now = 1.0
    with closing(open_engine(state, clock=clock)) as engine, engine.storage:
        yield engine.storage


def filled(storage, times, receiver="a"):
    queue = EventQueue(storage, "shop", receiver)
    events = [Event.of(time, {"type": "run.in_doubt"}, "shop") for time in times]
    storage.commit([queue.change(event.id, event) for event in events], False)
    return queue


def ids(events):
    return [event.id for event in events]


def test_an_event_comes_again_under_its_id_until_it_is_done(storage, clock):
    queue, other = filled(storage, [3, 1, 2]), filled(storage, [3, 1, 2], "ab")
    first = queue.take()
    assert [event.time for event in first] == [1, 2, 3]
    clock.now = 30
    assert queue.take() == []
    queue.erase([first[1].id] * 2)
    clock.now = 31
    assert ids(queue.take()) == [first[0].id, first[2].id]
    queue.clear()
    clock.now = 99
    assert queue.take() == []
    assert ids(other.take()) == ids(first)


def test_the_untried_come_before_those_that_come_again(storage, clock):
    queue = filled(storage, range(4))
    tried = ids(queue.take(2))
    clock.now = 31
    untried = ids(queue.take(2))
    assert ids(queue.take()) == tried and max(tried) < min(untried)


def test_a_claim_by_a_clock_that_was_far_ahead_does_not_hold(storage, clock):
    queue = filled(storage, [1])
    clock.now = 9999
    claimed = ids(queue.take())
    clock.now = 1
    assert ids(queue.take()) == claimed != []


def test_past_the_bound_the_oldest_become_one_event_that_counts_them(storage, clock, monkeypatch):
    monkeypatch.setattr(event_queue, "MOST_QUEUED", 10)
    queue = filled(storage, range(1, 16))
    assert queue.trim() and not queue.trim()
    [earlier, *_] = queue.take()
    filled(storage, range(16, 41))
    while queue.trim():
        pass
    clock.now = 99
    lost, *kept = queue.take()
    assert (earlier.data["lost"], lost.data) == (6, {"type": "events.lost", "lost": 31})
    assert lost.id != earlier.id
    assert [event.time for event in kept] == list(range(32, 41))


def test_a_long_queue_is_delivered_whole_and_in_order(storage):
    queue, times = filled(storage, range(1, 3001)), []
    while events := queue.take():
        times += (event.time for event in events)
        queue.erase(ids(events))
    assert times == list(range(1, 3001))


def test_of_two_takers_that_race_one_gets_the_event(shared_url, monkeypatch):
    with (
        closing(open_engine(shared_url)) as one,
        closing(open_engine(shared_url)) as other,
        one.storage,
        other.storage,
    ):
        slow, quick = filled(one.storage, [1]), EventQueue(other.storage, "shop", "a")
        commit, won = one.storage.store.commit, []

        def commit_late(*arguments):
            won.extend(quick.take())
            return commit(*arguments)

        monkeypatch.setattr(one.storage.store, "commit", commit_late)
        assert slow.take() == []
        assert len(won) == 1


@pytest.fixture
def shop(clock):
    daily = {"max": 10, "sum": "args.amount", "actual": "result.amount", "scope": "toolset"}
    tools = [
        {"name": "spend", "limits": {"daily": daily | {"per": ["args.card"], "window": "1d"}}},
        {"name": "pay", "limits": {"once": {"max": 1, "scope": "toolset"}}},
        {"name": "send", "limits": {"few": {"max": 3, "per": ["args.to"], "scope": "toolset"}}},
    ]
    with Latch({"lease": "5s", "tools": tools}, state="memory", clock=clock) as latch:
        latch.operate("Watch")
        yield latch


def taken(latch):
    return [event.data for event in latch._engine.take_events("default", "watch")]


def spend(latch, amount, actual):
    with latch.conversation("c").call("spend", {"card": "7", "amount": amount}) as call:
        call.result = {"amount": actual}


@pytest.mark.parametrize("by", ["estimate", "actual", "adjustment"])
def test_a_count_is_announced_once_however_it_passes_four_fifths(shop, by):
    spend(shop, 8, 8)
    assert taken(shop) == []
    if by == "adjustment":
        shop.adjust("spend.daily", "7", amount=0.5, note="paid by hand")
    else:
        spend(shop, 0.5 if by == "estimate" else 0, 0.5)
    spend(shop, 1, 1)
    assert [(one["type"], one["used"], one["max"]) for one in taken(shop)] == [
        ("limit.near", "8.5", "10")
    ]


def test_a_count_is_announced_when_only_a_later_form_of_its_key_passes(shop):
    for to in 1, "01", "01":
        shop.conversation("c").admit("send", {"to": to})
    assert [(one["type"], one["used"]) for one in taken(shop)] == [("limit.near", "3")]


def test_a_run_that_ends_with_the_request_that_finds_it_late_is_no_doubt(shop, clock):
    chat = shop.conversation("c")
    run = chat.admit("pay").run
    clock.now += 6
    chat.query()
    chat.admit_all([Call("pay"), Call("pay")], dry_run=True)
    chat.record(run)
    assert taken(shop) == []


def test_a_doubt_is_announced_once_and_not_for_its_fork(shop):
    chat = shop.conversation("c")
    run = chat.admit("pay").run
    for _ in range(2):
        chat.record(run, Outcome.UNKNOWN)
    chat.fork("copy").admit("pay")
    assert [(one["type"], one["run"]) for one in taken(shop)] == [("run.in_doubt", run)]
