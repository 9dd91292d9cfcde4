"""The primary is killed under load, and a replica takes over."""

import signal
from contextlib import ExitStack, contextmanager
from functools import partial

import pytest

from tests.support.postgres_server import ROLE, PostgresServer
from tests.support.redis_server import RedisServer, Sentinel
from tests.support.server_process import free_port
from tests.support.sidecar import eventually
from tests.system.faults.caller import serving
from tests.system.faults.test_kill import assert_paid, in_threads, pay_until
from toollatch import FailedPrecondition, Latch, Unavailable

PAY_ONCE = [{"name": "pay", "rerun": "disabled"}]


@contextmanager
def under_load(url):
    """Two sidecars take payments before, during and after the block. None is lost or doubled."""
    paid = {"one": [], "other": []}
    with serving(url) as (_, one), serving(url) as (_, other):
        loads = [
            partial(pay_until, callers[-1].client, f"{name}-{width}", width, paid[name])
            for name, callers in {"one": one, "other": other}.items()
            for width in (1, 50)
        ]
        with in_threads(loads) as wait_for_more:
            wait_for_more(6, *paid.values())
            yield
            wait_for_more(6, *paid.values())
        for names, order in paid["one"] + paid["other"]:
            assert_paid(one[0].client, names, order)


def test_postgres_promotes_a_synchronous_standby():
    with PostgresServer() as primary, PostgresServer(standby_of=primary) as standby:
        primary.set("synchronous_standby_names", "*")
        eventually(lambda: primary.sql("SELECT sync_state FROM pg_stat_replication") == [("sync",)])
        with pytest.raises(FailedPrecondition, match="is a standby"):
            Latch(state=standby.url)
        hosts = f"127.0.0.1:{primary.port},127.0.0.1:{standby.port}"
        with under_load(f"postgresql://{ROLE}@{hosts}/{ROLE}"):
            primary.kill()
            assert standby.sql("SELECT pg_promote()") == [(True,)]


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_sentinels_promote_a_replica(blow):
    with RedisServer() as primary, primary.replica() as replica, ExitStack() as running:
        sentinels = [running.enter_context(Sentinel(primary)) for _ in range(3)]

        def is_ready(sentinel):
            known = sentinel.client().sentinel_master("main")
            return (known["num-slaves"], known["num-other-sentinels"]) == (1, 2)

        eventually(lambda: all(map(is_ready, sentinels)))
        with pytest.raises(FailedPrecondition, match="is a sentinel"):
            Latch(state=sentinels[0].url)
        ports = [free_port(), *(sentinel.port for sentinel in sentinels)]  # the first is down
        with under_load(f"redis+sentinel://{','.join(f'127.0.0.1:{n}' for n in ports)}/main/1"):
            primary.send_signal(blow)
        assert replica.client().info()["role"] == "master"


@contextmanager
def watched_pair():
    with RedisServer() as primary, primary.replica() as replica, Sentinel(primary, 1) as sentinel:
        eventually(lambda: replica_flags(sentinel) == ["slave"])
        yield primary, replica, sentinel, f"redis+sentinel://127.0.0.1:{sentinel.port}/main"


def replica_flags(sentinel):
    return [replica["flags"] for replica in sentinel.client().sentinel_slaves("main")]


def wait_for_promotion(sentinel, server):
    eventually(lambda: sentinel.client().sentinel_master("main")["port"] == server.port)


def pays(url, **options):
    with Latch(PAY_ONCE, state=url, **options) as latch:
        return bool(latch.conversation("c").admit("pay"))


def test_a_start_while_the_sentinels_replica_is_down_gives_no_yes():
    with watched_pair() as (primary, replica, sentinel, url):
        replica.send_signal(signal.SIGSTOP)
        primary.restart()  # now only the sentinel knows of the replica
        eventually(lambda: "s_down" in replica_flags(sentinel)[0])
        with pytest.raises(Unavailable, match="no replica that confirms"):
            pays(url)
        assert pays(url, accept_loss=True)


def test_a_deposed_primary_that_is_promoted_before_it_has_caught_up_gives_no_yes():
    with watched_pair() as (first, second, sentinel, url):
        Latch(PAY_ONCE, state=url).close()
        first.kill()
        wait_for_promotion(sentinel, second)
        assert [pays(url), pays(url)] == [True, False]
        second.kill()
        first.start()
        wait_for_promotion(sentinel, first)
        with first.replica(), pytest.raises(FailedPrecondition, match="failed back"):
            pays(url)


def test_a_start_while_the_standby_is_down_gives_no_yes():
    with PostgresServer() as primary, PostgresServer(standby_of=primary) as standby:
        hosts = f"127.0.0.1:{primary.port},127.0.0.1:{standby.port}"
        url = f"postgresql://{ROLE}@{hosts}/{ROLE}?socket_timeout=2"
        for outage in (lambda: None, standby.kill):
            outage()
            with pytest.raises(FailedPrecondition, match="waits for no standby"):
                pays(url)
        Latch(PAY_ONCE, state=url, accept_loss=True).close()
        primary.set("synchronous_standby_names", "*")
        with pytest.raises(Unavailable, match="synchronous standby"):
            pays(url)
        standby.start()
        eventually(lambda: primary.sql("SELECT sync_state FROM pg_stat_replication") == [("sync",)])
        assert pays(url)
        primary.kill()
        standby.sql("SELECT pg_promote()")
        assert not pays(url)
        with PostgresServer(standby_of=standby):
            eventually(lambda: standby.sql("SELECT pid FROM pg_stat_replication"))
            with pytest.raises(FailedPrecondition, match="waits for no standby"):
                pays(url)


def test_a_replica_takes_over_the_primarys_address():
    with RedisServer() as primary, primary.replica() as replica, under_load(primary.url):
        primary.kill()
        replica.client().replicaof("NO", "ONE")
        replica.client().config_set("port", primary.port)
