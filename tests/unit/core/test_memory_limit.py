"""At its memory limit, the engine turns work away or drops a cache. It never forgets a run."""

import tracemalloc
from itertools import count

import pytest

from toollatch import Call, Outcome, Reason
from toollatch.core._core import Admit, Delete, History, Query, Record
from toollatch.engine.engine import open_engine
from toollatch.errors import ResourceExhausted
from toollatch.manifest import load

LIMIT = 100_000
RULES = load([{"name": "pay", "rerun": "allowedWithDifferentParameters"}]).rules


def engine_on(state, **options):
    engine = open_engine(state, **options)
    engine.register("", RULES)
    return engine


def pay(engine, chat, amount=0):
    return engine.execute(Admit("", f"chat {chat}", [Call("pay", {"amount": amount})]))[0]


def fill(engine):
    """Starts conversations until there is no room, and gives the run in each."""
    runs = []
    with pytest.raises(ResourceExhausted, match="memory"):
        for chat in range(LIMIT):
            runs.append(pay(engine, chat).run)
    return runs


def test_full_memory_refuses_new_conversations_and_keeps_the_old():
    engine = engine_on("memory", memory_limit=LIMIT)
    runs = fill(engine)
    assert len(engine.cache) == len(runs) > 50
    assert LIMIT * 0.9 < engine.cache.used < LIMIT * 1.1
    with pytest.raises(ResourceExhausted):
        engine.execute(Record("", "new", Call("pay"), Outcome.SUCCEEDED))
    assert engine.execute(History("", "new")).runs == ()
    assert engine.execute(Query("", "new")).available == ("pay",)
    for chat, run in enumerate(runs):
        engine.execute(Record("", f"chat {chat}", run, Outcome.SUCCEEDED))
        assert pay(engine, chat).reason == Reason.SAME_PARAMETERS


def test_deleting_makes_room_again():
    engine = engine_on("memory", memory_limit=LIMIT)
    runs = fill(engine)
    for chat in range(len(runs)):
        engine.execute(Delete("", f"chat {chat}"))
    assert all(pay(engine, f"later {chat}") for chat in range(len(runs) - 1))


def test_expiry_makes_room_again():
    now = [1000.0]
    engine = engine_on("memory", memory_limit=LIMIT, retain=60, clock=lambda: now[0])
    runs = fill(engine)
    now[0] += 60
    assert all(pay(engine, f"later {chat}") for chat in range(len(runs) // 2))


def test_a_store_keeps_what_the_cache_drops(tmp_path):
    engine = engine_on(tmp_path / "state.db", memory_limit=LIMIT)
    chats = [f"chat {i}" for i in range(1000)]
    for first in range(0, 1000, 50):
        engine.execute_all([Admit("", chat, [Call("pay")]) for chat in chats[first : first + 50]])
        assert engine.cache.used <= LIMIT
    assert 0 < len(engine.cache) < len(chats)
    again = engine.execute_all([Admit("", chat, [Call("pay")]) for chat in chats])
    assert {verdict.reason for (verdict,) in again} == {Reason.SAME_PARAMETERS}
    engine.close()


@pytest.mark.parametrize(("chats", "runs"), [(2000, 1), (300, 10), (1, 5000)])
def test_the_bytes_counted_are_about_the_bytes_taken(chats, runs):
    engine = engine_on("memory")
    amounts = count()
    tracemalloc.start()
    try:
        for chat in range(chats):
            for _ in range(runs):
                pay(engine, chat, next(amounts))
        taken = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert 0.9 < engine.cache.used / taken < 1.5  # `taken` leaves out the allocator's rounding
