"""What release 0.1.0 left on Valkey or Redis. tests/slow/faults has the real 0.1.0 beside us."""

import itertools
from contextlib import closing, suppress

import pytest
import xxhash

from tests.contract.stores.driver import listed, read
from toollatch import Latch, Reason
from toollatch.core.history.facts import last_written
from toollatch.errors import DataLoss
from toollatch.store import open_store
from toollatch.store.base import Order
from toollatch.store.redis import RedisStore, migration
from toollatch.store.redis.server import RedisServer

OLD = "toollatch:1:conversation:4:shop:"
NAMES = ["a", "b", "c", "open"]


class Killed(BaseException):
    pass


@pytest.fixture
def stored(tmp_path):
    """A toolset, and the facts of each of some conversations that have paid."""
    path = tmp_path / "source.db"
    with Latch([{"name": "pay", "rerun": "disabled"}], state=path, toolset="shop") as latch:
        for chat in map(latch.conversation, NAMES):
            run = chat.admit("pay").run
            if chat.id != "open":
                chat.record(run)
    with closing(open_store(path)) as store:
        facts = {name: read(store, name).facts for name in NAMES}
        return store.read({"shop": None}, [])[0]["shop"], facts


@pytest.fixture
def lay_out(redis_server, stored):
    def lay_out():
        server, (toolset, facts) = redis_server.client(), stored
        server.flushall()
        fields = {"revision": toolset.revision, "rules": toolset.rules}
        server.hset("toollatch:1:toolset:shop", mapping=fields)
        for name in NAMES:
            server.rpush(OLD + name, xxhash.xxh3_64_digest(facts[name]) + facts[name])
        server.expire(OLD + "a", 1000)
        return server

    return lay_out


def assert_whole(url, stored):
    with closing(RedisStore(url)) as store:
        assert store.toolset_names() == ["shop"]
        assert {name: read(store, name).facts for name in NAMES} == stored[1]
        heads = [(head.id, head.time) for head in listed(store, Order.ID)]
        assert heads == [(name, last_written(stored[1][name])) for name in NAMES]
        assert [head.id for head in listed(store, Order.OPEN)] == ["open"]
        assert store.toolset_names() == ["shop"]
    with Latch(state=url, toolset="shop") as latch:
        assert {latch.conversation(n).admit("pay").reason for n in NAMES} == {Reason.RUN_LIMIT}


def test_a_kill_after_any_step_loses_nothing(redis_server, stored, lay_out, monkeypatch):
    monkeypatch.setattr(migration, "_KEYS", 2)
    use = RedisServer._use
    for last in itertools.count():
        lay_out()
        steps = itertools.count()

        def mortal(*arguments, steps=steps, last=last, **options):
            if next(steps) == last:
                raise Killed
            return use(*arguments, **options)

        finished = False
        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(RedisServer, "_use", mortal)
            finished = listed(RedisStore(redis_server.url), Order.ID)
        assert_whole(redis_server.url, stored)
        if finished:
            break
    assert last > 10


def test_upkeep_waits_until_the_old_release_is_quiet(redis_server, lay_out, monkeypatch):
    server = lay_out()
    with closing(RedisStore(redis_server.url)) as store:
        store.check()
        assert server.type(OLD + "a") == b"list"
        monkeypatch.setattr(migration, "_QUIET", 0)
        while server.get("toollatch:1:probe") != b"migrated":
            store.check()
    assert {server.type(key) for key in server.keys("toollatch:1:*")} == {b"string"}
    assert {server.ttl(key) for key in server.keys("*")} == {-1}
    [(name, deadline)] = server.zscan_iter("toollatch:2:{4:shop}:conversations-by-expiry")
    assert name == b"a"
    assert 800 < deadline / 1000 - server.time()[0] <= 1001


def test_a_scan_gives_empty_pages_until_all_is_moved(redis_server, stored, lay_out, monkeypatch):
    lay_out()
    monkeypatch.setattr(migration, "_KEYS", 1)
    monkeypatch.setattr(migration, "_SLICE", 0.0001)
    assert_whole(redis_server.url, stored)


def test_damage_stays_refused_and_does_not_stop_the_rest(redis_server, lay_out):
    lay_out().lset(OLD + "b", 0, "something else")
    with closing(RedisStore(redis_server.url)) as store:
        assert [head.id for head in listed(store, Order.ID)] == ["a", "c", "open"]
        assert isinstance(read(store, "b"), DataLoss)
        assert OLD + "b" in str(read(store, "b"))
