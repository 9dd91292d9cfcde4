"""A receiver's queue: each event is claimed by one taker at a time, and stays until it is done."""

from contextlib import closing

import pytest

from toollatch.core.items import Announcement
from toollatch.engine import event_queue
from toollatch.engine.engine import open_engine
from toollatch.engine.event_queue import EventQueues

SECOND = 1_000_000


@pytest.fixture(params=["memory", "sqlite", "redis", "postgres"])
def storage(request, state_of):
    with closing(open_engine(state_of(request.param))) as engine:
        yield engine.storage


def add(storage, queues, times, receivers=("a",)):
    events = [Announcement("run.in_doubt", f"r{time}", time) for time in times]
    with storage:
        storage.commit([c for e in events for c in queues.changes("shop", receivers, e)], False)
        queues.trim(max(times))


def test_an_event_comes_again_under_its_id_until_it_is_done(storage):
    queues = EventQueues(storage)
    add(storage, queues, [3, 1, 2], ["a", "ab"])
    first = queues.take("shop", "a", SECOND)
    assert [event["time"] for event in first] == [1, 2, 3]
    assert queues.take("shop", "a", 30 * SECOND) == []
    queues.remove("shop", "a", [first[1]["id"]] * 2, SECOND)
    assert queues.take("shop", "a", 31 * SECOND) == [first[0], first[2]]
    assert queues.take("shop", "ab", SECOND) == first
    queues.remove("shop", "a", None, SECOND)
    assert queues.take("shop", "a", 99 * SECOND) == []
    assert queues.take("shop", "ab", 99 * SECOND) == first


def test_a_claim_by_a_clock_that_was_far_ahead_does_not_hold(storage):
    queues = EventQueues(storage)
    add(storage, queues, [1])
    assert queues.take("shop", "a", 9999 * SECOND) == queues.take("shop", "a", SECOND) != []


def test_past_the_bound_the_oldest_become_one_event_that_counts_them(storage, monkeypatch):
    monkeypatch.setattr(event_queue, "MOST_QUEUED", 10)
    queues = EventQueues(storage)
    add(storage, queues, range(1, 16))
    [earlier, *_] = queues.take("shop", "a", SECOND)
    add(storage, queues, range(16, 21))
    lost, *kept = queues.take("shop", "a", 99 * SECOND)
    assert (earlier["lost"], lost["type"], lost["lost"]) == (6, "events.lost", 11)
    assert lost["id"] != earlier["id"]
    assert [event["time"] for event in kept] == list(range(12, 21))


def test_of_two_takers_that_race_one_gets_the_event(shared_url, monkeypatch):
    with closing(open_engine(shared_url)) as one, closing(open_engine(shared_url)) as other:
        slow, quick = EventQueues(one.storage), EventQueues(other.storage)
        add(one.storage, slow, [1])
        commit, won = one.storage.store.commit, []

        def commit_late(*arguments):
            won.extend(quick.take("shop", "a", SECOND))
            return commit(*arguments)

        monkeypatch.setattr(one.storage.store, "commit", commit_late)
        assert slow.take("shop", "a", SECOND) == []
        assert len(won) == 1
