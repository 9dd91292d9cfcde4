"""The store fails: errors and never a yes, health says so, and the sidecar recovers by itself."""

import resource
import signal
import sqlite3
from contextlib import closing, contextmanager

import pytest

from tests.support.needs import require
from tests.support.postgres_server import PostgresServer
from tests.support.redis_server import RedisServer
from tests.support.sidecar import PATIENCE, eventually
from tests.system.faults.caller import TOOLS, fails_with, serving
from toollatch.v1 import latch_pb2 as pb


def assert_outage_is_weathered(callers, outage, *, reads_fail):
    paid = callers[0].pay("before")
    with outage:
        for caller in callers:
            with fails_with("UNAVAILABLE"):
                caller.pay(caller.address, "retried")
            if reads_fail:
                with fails_with("UNAVAILABLE"):
                    caller.Query(pb.QueryRequest(conversation="before"), PATIENCE)
            eventually(lambda caller=caller: not caller.client.health())
    for caller in callers:
        eventually(caller.client.health)
        assert caller.runs("before") == [paid.run]
        caller.assert_retry_makes_one_run(caller.address, "retried")


@contextmanager
def no_room_for(process):
    """As on a full disk, the process's writes to files fail."""
    require(hasattr(resource, "prlimit"), "needs Linux, to limit another process's files")
    _, most = usual = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, most))
    try:
        yield
    finally:
        if process.poll() is None:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, usual)


@contextmanager
def killed(server):
    server.kill()
    yield
    server.start()


@contextmanager
def frozen(server):
    server.send_signal(signal.SIGSTOP)
    yield
    server.send_signal(signal.SIGCONT)


@contextmanager
def with_a_full_disk(server):
    with no_room_for(server.process):
        yield
        server.kill()
    server.start()


@contextmanager
def restarted_to_evict(server):
    server.restart("--maxmemory-policy", "allkeys-lru")
    yield
    server.client().config_set("maxmemory-policy", "noeviction")


@pytest.mark.parametrize("outage", [killed, frozen, with_a_full_disk, restarted_to_evict])
def test_redis(redis_server, outage):
    url = redis_server.url + ("?socket_timeout=1" if outage is frozen else "")
    with serving(url) as (_, callers):
        assert_outage_is_weathered(callers, outage(redis_server), reads_fail=True)


@contextmanager
def without_fsync(server):
    server.set("fsync", "off")
    server.kill()
    server.start()
    yield
    server.set("fsync", "on")


@pytest.mark.parametrize("outage", [killed, frozen, without_fsync])
def test_postgres(outage):
    with PostgresServer() as server:
        url = server.url + ("?socket_timeout=1" if outage is frozen else "")
        with serving(url) as (_, callers):
            assert_outage_is_weathered(callers, outage(server), reads_fail=True)


def test_sqlite_on_a_full_disk(tmp_path):
    with serving(tmp_path / "state.db") as (sidecar, callers):
        assert_outage_is_weathered(callers, no_room_for(sidecar.process), reads_fail=False)
        sidecar.kill()
        sidecar.start()
        assert [len(caller.runs(caller.address)) for caller in callers] == [1] * len(callers)


def test_sqlite_locked_by_another_program(tmp_path):
    @contextmanager
    def locked():
        with closing(sqlite3.connect(tmp_path / "state.db", timeout=PATIENCE)) as other:
            other.execute("BEGIN IMMEDIATE")
            yield

    with serving(tmp_path / "state.db") as (_, callers):
        assert_outage_is_weathered(callers, locked(), reads_fail=False)


def test_a_server_that_lost_everything_is_not_answered_for_from_the_cache():
    with (
        RedisServer("--appendonly", "no") as server,
        serving(server.url, "--accept-loss") as (_, [caller, *_]),
    ):
        assert caller.pay("c").allowed
        server.restart()
        eventually(caller.client.health)
        with fails_with("NOT_FOUND"):
            caller.pay("c", order=2)
        caller.client.register(TOOLS)
        assert caller.runs("c") == []
