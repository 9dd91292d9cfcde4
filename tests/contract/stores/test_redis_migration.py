"""Upgrading what earlier releases left on Valkey or Redis. test_format.py has what it means."""

import itertools
from contextlib import closing, suppress

import pytest
import redis

from tests.contract.stores.driver import append, listed, read
from tests.contract.stores.dumps import dump_redis, load_redis
from toollatch.errors import DataLoss, FailedPrecondition, Unavailable
from toollatch.store import open_store
from toollatch.store.base import Order
from toollatch.store.redis import migration
from toollatch.store.redis.server import RedisServer

OLD = "toollatch:1:conversation:4:shop:café"


class Killed(BaseException):
    pass


def upgraded(url):
    open_store(url).close()
    return [sorted(line.strip("[]").split(", ")) for line in dump_redis(url).splitlines()]


@pytest.mark.parametrize("version", [1, 2])
def test_a_kill_after_any_step_changes_nothing_in_the_end(redis_url, version, monkeypatch):
    expected = upgraded(load_redis(redis_url, version))
    monkeypatch.setattr(migration, "_KEYS", 5)
    use = RedisServer._use
    for last in itertools.count():
        load_redis(redis_url, version)
        steps = itertools.count()

        def mortal(*arguments, steps=steps, last=last, **options):
            if next(steps) == last:
                raise Killed
            return use(*arguments, **options)

        finished = False
        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(RedisServer, "_use", mortal)
            open_store(redis_url).close()
            finished = True
        assert upgraded(redis_url) == expected
        if finished:
            break
    assert last > 10


def test_format_1_is_listed_and_keeps_its_deadline(redis_server):
    load_redis(redis_server.url, 1)
    server = redis_server.client()
    server.expire(OLD, 1000)
    with closing(open_store(redis_server.url)) as store:
        assert store.toolset_names() == ["shop"]
        assert [[head.id for head in listed(store, order)] for order in Order] == [["café"]] * 3
    assert {server.ttl(key) for key in server.keys("*")} == {-1}
    [(_, deadline)] = server.zscan_iter("toollatch:2:{4:shop}:conversations-by-expiry")
    assert 800 < deadline / 1000 - server.time()[0] <= 1001


def test_damage_in_format_1_stays_refused(redis_server):
    load_redis(redis_server.url, 1)
    redis_server.client().lset(OLD, 0, "something else")
    with closing(open_store(redis_server.url)) as store:
        assert isinstance(read(store, "café"), DataLoss)


def test_what_release_0_2_depends_on_gives_it_errors(redis_server):
    open_store(load_redis(redis_server.url, 2)).close()
    server = redis_server.client()
    assert server.keys("*:rules") == server.keys("*gone*") == []
    for command in [
        ("SADD", "toollatch:2:{server}:toolsets", "shop"),  # to register
        ("GET", "toollatch:2:{4:bank}:turn"),  # to take from a count
        ("GET", "toollatch:1:probe"),  # to check its health
    ]:
        with pytest.raises(redis.ResponseError, match="WRONGTYPE"):
            server.execute_command(*command)


def test_ids_that_release_0_2_leaves_during_a_roll_out_go_at_the_next_start(redis_server):
    open_store(redis_server.url).close()
    server = redis_server.client()
    server.delete("toollatch:2:{server}:probe")
    server.set(OLD, "2")
    open_store(redis_server.url).close()
    assert not server.exists(OLD)


def test_a_backup_of_an_earlier_format_is_upgraded_under_a_running_store(redis_url):
    with closing(open_store(redis_url)) as store:
        load_redis(redis_url, 1)
        assert read(store, "café").facts


def test_a_newer_format_is_refused_at_the_start_and_while_running(redis_server):
    with closing(open_store(redis_server.url)) as store:
        redis_server.client().set("toollatch:format", 4)
        for use in (store.check, lambda: append(store, "c", b"x")):
            with pytest.raises(Unavailable, match="format 4"):
                use()
    with pytest.raises(FailedPrecondition, match="format 4"):
        open_store(redis_server.url)
