"""Items: small subjects that are written whole, and erased without a trace."""

from contextlib import closing

import pytest

from tests.contract.stores.driver import append, change, listed, read
from toollatch.store import open_store
from toollatch.store.base import Conflict, Kind, Order
from toollatch.store.memory import MemoryStore
from toollatch.store.sqlite import draft, layout, upkeep
from toollatch.store.sqlite.store import SqliteStore


def item(id, facts=b"", position=None, **more):
    return change(id, facts, position, erase=True, kind=Kind.ITEM, **more)


def ids(store, limit=100, **more):
    return [hit.id for hit in listed(store, Order.ID, limit, kind=Kind.ITEM, **more)]


@pytest.fixture(params=["memory", "sqlite", "redis", "postgres"])
def store(request, state_of):
    store = MemoryStore() if request.param == "memory" else open_store(state_of(request.param))
    with closing(store):
        yield store


def test_with_no_position_one_is_put_replaced_and_erased_whatever_is_there(store):
    for facts in (b"", b"first", b"second", b"second", bytes(300_000), b"", b"", b"back"):
        [position] = store.commit([item("a", facts)], True)
        assert not isinstance(position, Conflict)
        assert read(store, "a", kind=Kind.ITEM).facts == facts
        assert ids(store) == ["a"] * bool(facts)


@pytest.mark.parametrize("limit", [1, 2, 100])
def test_they_are_listed_by_id_and_prefix(store, limit):
    store.commit([item(id, b"x") for id in ("b:2", "é", "b:1", "a:1", "b:3", "c")], True)
    store.commit([change("b:0", b"x", kind=Kind.COUNT)], True)
    assert ids(store, limit) == ["a:1", "b:1", "b:2", "b:3", "c", "é"]
    assert ids(store, limit, prefix="b:") == ["b:1", "b:2", "b:3"]
    assert ids(store, limit, toolset="sho") == []


def test_a_position_is_compared_on_a_server(shared_url):
    with closing(open_store(shared_url)) as store:
        [first] = store.commit([item("a", b"first")], True)
        [second] = store.commit([item("a", b"second", first)], True)
        assert isinstance(store.commit([item("a", b"third", first)], True)[0], Conflict)
        assert store.commit([item("a", b"", second)], True) == [None]
        assert isinstance(store.commit([item("a", b"third", second)], True)[0], Conflict)
        assert ids(store) == []


def test_one_is_not_stored_without_its_conversation(shared_url):
    with closing(open_store(shared_url)) as store:
        append(store, "c", b"another's")
        store.commit([item("a", b"old")], True)
        items = [item(id, b"new", together=True) for id in "ab"]
        store.commit([*items, change("c", b"stale", together=True)], True)
        assert (ids(store), read(store, "a", kind=Kind.ITEM).facts) == (["a"], b"old")


def test_retention_leaves_them(shared_url):
    with closing(open_store(shared_url, retain=0.001)) as store:
        store.commit([item("a", b"x"), change("c", b"x")], True)
        while not store.expired(0):
            pass
        assert ids(store) == ["a"]


@pytest.mark.parametrize("size", [1, 40_000])
@pytest.mark.parametrize("after", [b"", b"decided"])
def test_no_byte_of_what_one_held_stays_in_a_file(path, size, after):
    def stored():
        return b"".join(file.read_bytes() for file in path.parent.iterdir())

    with closing(SqliteStore(path)) as store:
        store.commit([change("c", b"x"), item("a", b"PLANTED" * size)], True)
        append(store, "c", *[b"x" * 100] * 100)
        assert b"PLANTED" in stored()
        store.commit([item("a", after)], True)
        assert b"PLANTED" not in stored()


def test_a_salvage_keeps_one_whole(path):
    with closing(SqliteStore(path)) as store:
        store.commit([item("a", bytes(300_000))], True)
    assert upkeep.salvage(path).inventory.conversations == 0
    with closing(SqliteStore(path)) as store:
        _, [page] = store.read({}, [item("a")])
        assert page.facts == bytes(300_000)


def test_the_doubts_of_a_salvage_keep_no_erased_one_in_the_list(path):
    with draft.scratch_file(path.with_name("new")), draft.writing(path.with_name("new")) as new:
        new.doubt(layout.Doubts(ranges=[(b"", layout.END_KEY)]))
        path.hardlink_to(path.with_name("new"))
    with closing(SqliteStore(path)) as store:
        for facts in (b"x", b""):
            store.commit([item("a", facts)], True)
        assert ids(store) == []
        assert isinstance(read(store, "c"), Exception)
