"""A cluster of three shards, each with a replica: races, slots that move, and failovers."""

import itertools
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
import redis

from tests.contract.stores.driver import append, read
from tests.contract.stores.dumps import load_redis
from tests.contract.stores.test_format import PAYMENTS, THEN
from tests.slow.faults.test_failover import PAY_ONCE, pays, under_load
from tests.support.needs import require
from tests.support.redis_cluster import running_cluster, slot_of
from tests.support.sidecar import eventually
from tests.system.faults import test_counts, test_race
from tests.system.faults.relay import COMMIT, Relay
from toollatch import FailedPrecondition, Latch, Reason, Unavailable
from toollatch.store.base import Kind
from toollatch.store.redis import RedisStore
from toollatch.store.redis.keys import Keys
from toollatch.store.redis.scripts import Script
from toollatch.store.redis.server import RedisServer

MANUAL = (Path(__file__).parents[3] / "docs/reference/valkey.md").read_text()
NAMESPACES = map("test-{}".format, itertools.count())


@pytest.fixture(scope="module")
def cluster():
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture
def own_cluster():
    """For a test that does it harm."""
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture
def namespace():
    return next(NAMESPACES)


@pytest.fixture
def url(cluster, namespace):
    """Of a node that does not have the keys."""
    return f"{cluster.other_than(cluster.owner(namespace)).url}?namespace={namespace}"


def history_key(namespace):
    return Keys(namespace).of("shop", Kind.CONVERSATION).subject("c")


def test_every_node_leads_to_the_same_history(cluster, namespace):
    urls = [f"{node.url}/0?namespace={namespace}" for node in cluster.nodes]
    assert list(map(pays, urls)) == [True] + [False] * 5
    assert not any(pays(url, accept_loss=True) for url in urls)


def test_namespaces_are_separate_and_spread_over_the_shards(cluster):
    names = ["a", "b", "c"]
    assert all(pays(f"{cluster.nodes[0].url}?namespace={name}") for name in names)
    assert all(cluster.owner(name).client().exists(Keys(name).format) for name in names)
    assert len(set(map(cluster.owner, names))) == 3


def test_the_manuals_user_is_enough(cluster, namespace, url):
    [grant] = re.findall(r"^ACL SETUSER .*", MANUAL, re.MULTILINE)
    for node in cluster.nodes:
        node.client().execute_command(*grant.split())
    assert pays(url.replace("//", "//toollatch:PASSWORD@"))
    owner = cluster.owner(namespace)
    assert owner.client().hget(Keys(namespace).replication, "primary").decode() == owner.id


def test_sidecars_race_for_conversations(url):
    test_race.run_races(url, 6)


def test_sidecars_race_for_counts(url):
    test_counts.run_races(url, 3)


def test_the_race_is_lost_without_the_stores_comparison(url, unprotected):
    with pytest.raises(AssertionError, match="paid twice"):
        test_race.run_races(url, 1000, unprotected, test_race.race_for_one_payment)


def test_a_slot_moves_key_by_key_under_load(cluster, namespace, url):
    with under_load(url):
        for _ in range(2):
            with cluster.moving(namespace):
                pass


def test_a_slot_moves_atomically_under_load(cluster, namespace, url):
    source, slot = cluster.owner(namespace), slot_of(namespace)
    require(b"MIGRATESLOTS" in b"".join(source.cluster("HELP")), "needs Valkey 9")
    with under_load(url):
        target = cluster.other_than(source)
        source.cluster("MIGRATESLOTS", "SLOTSRANGE", slot, slot, "NODE", target.id)
        eventually(lambda: not source.cluster("COUNTKEYSINSLOT", slot))
    assert cluster.owner(namespace) is target


def test_a_history_that_has_moved_ahead_of_its_slot_is_not_taken_for_new(cluster, namespace, url):
    with Latch(PAY_ONCE, state=url, toolset="shop") as latch:
        assert latch.conversation("c").admit("pay")
        with cluster.moving(namespace) as move:
            move(history_key(namespace))
            with pytest.raises(Unavailable, match="moving the store's slot"):
                latch.conversation("c").admit("pay")
        assert latch.conversation("c").admit("pay").reason == Reason.RUN_LIMIT


def test_a_slot_that_moved_between_requests_is_followed(cluster, namespace, url, monkeypatch):
    monkeypatch.setattr("toollatch.store.shared.server._VET_EVERY", 0)
    with Latch(PAY_ONCE, state=url) as latch:
        assert latch.conversation("c").admit("pay")
        with cluster.moving(namespace):
            pass
        assert latch.conversation("c").admit("pay").reason == Reason.RUN_LIMIT


@pytest.mark.parametrize("protected", [True, False])
def test_no_script_stops_halfway_in_a_moving_slot(cluster, namespace, url, protected, monkeypatch):
    monkeypatch.setattr("toollatch.store.shared.server._VET_EVERY", 1000)
    rewrite = Script("redis.call('DEL', KEYS[1]) redis.call('SET', KEYS[1], 'new')")
    key, source = history_key(namespace), cluster.owner(namespace).client()
    source.set(key, "old")
    with closing(RedisServer(url, False, False)) as server:
        server.open()
        if not protected:
            source.set(server.keys.absent, "")
        with cluster.moving(namespace), pytest.raises(Unavailable):
            server.run(rewrite, [key], [])
        assert server.call("GET", key) == (b"old" if protected else None)


@pytest.mark.parametrize("lose", [True, False], ids=["reply lost", "reply late"])
def test_a_commit_just_before_its_slot_moves_is_made_once(cluster, namespace, lose, monkeypatch):
    monkeypatch.setattr("toollatch.store.shared.server._VET_EVERY", 0)
    tools = [{"name": "pay", "limits": {"two": {"max": 2, "scope": "toolset"}}}]
    url = f"{cluster.owner(namespace).url}?namespace={namespace}"
    with Relay(url) as relay, Latch(tools, state=relay.url) as latch, ThreadPoolExecutor() as pool:
        assert latch.conversation("first").admit("pay")  # the server now has the script
        chat = latch.conversation("second")
        with relay.trap(COMMIT, "second", on_reply=True, lose=lose) as trap:
            attempt = pool.submit(chat.admit, "pay")
            trap.wait()
            if lose:  # only the caller may send it again
                assert isinstance(attempt.exception(), Unavailable)
            with cluster.moving(namespace):
                pass
        assert lose or attempt.result()
        assert len(chat.history()) == 1
        assert not latch.conversation("third").admit("pay")


def test_a_shard_that_gains_a_slot_has_not_failed_back(cluster, namespace, url):
    owner = cluster.owner(namespace)
    assert pays(url)
    noted = partial(owner.client().hget, Keys(namespace).replication, "epoch")
    before = int(noted())
    while owner.epoch == before:
        with cluster.moving(next(NAMESPACES)):
            pass
    assert not pays(url)
    assert int(noted()) > before


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_single_servers_keys_are_refused_until_they_are_renamed(cluster, redis_server, version):
    load_redis(redis_server.url, min(version, 2))
    if version == 3:
        RedisStore(redis_server.url).close()
    single, url = redis_server.client(), cluster.nodes[0].url
    with redis.RedisCluster.from_url(url, protocol=2) as everywhere:
        everywhere.flushall()
        for key in single.scan_iter():
            everywhere.restore(key, 0, single.dump(key))
    with pytest.raises(FailedPrecondition, match="keys of a single server"):
        RedisStore(url)
    [recipe] = re.findall(r"```py\n(.*?)```", MANUAL, re.DOTALL)
    exec(recipe, {"URL": url})
    with Latch(state=url, toolset="shop", clock=lambda: THEN + 60) as latch:
        chat = latch.conversation("café")
        assert len(chat.history()) == 14
        assert {chat.admit("pay", same).reason for _, same, _ in PAYMENTS} == {
            Reason.SAME_PARAMETERS
        }


def test_a_clusters_keys_are_found_on_a_single_server(cluster, redis_server):
    for primary in cluster.primaries:
        primary.client().flushall()
    with closing(RedisStore(cluster.nodes[0].url)) as store:
        append(store, "c", b"a")
    owner = cluster.owner().client()
    for key in owner.scan_iter():
        redis_server.client().restore(key, 0, owner.dump(key))
    with redis_server.replica(), closing(RedisStore(redis_server.url)) as store:
        assert read(store, "c").facts == b"a"


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_replica_takes_over_under_load(own_cluster, blow):
    primary = own_cluster.owner()
    with under_load(primary.url):  # so the sidecars must know of another node to ask
        own_cluster.allow_failover(primary)
        primary.send_signal(blow)
    assert own_cluster.replica_of[primary].is_primary()


def take_over(node):
    node.cluster("FAILOVER", "TAKEOVER")
    eventually(lambda: node.is_primary() and node.is_up())


def test_no_yes_rests_on_a_write_that_a_failover_loses(own_cluster):
    primary = own_cluster.owner()
    replica = own_cluster.replica_of[primary]
    with (
        Latch(PAY_ONCE, state=f"{primary.url}?socket_timeout=1") as careful,
        Latch(PAY_ONCE, state=primary.url, accept_loss=True) as careless,
    ):
        replica.send_signal(signal.SIGSTOP)
        primary.client().client_kill_filter(_type="slave")
        with pytest.raises(Unavailable, match="no replica that confirms"):
            careful.conversation("careful").admit("pay")
        assert careless.conversation("careless").admit("pay")
    primary.kill()
    replica.send_signal(signal.SIGCONT)
    take_over(replica)
    with Latch(PAY_ONCE, state=replica.url) as latch:
        assert latch.conversation("careful").admit("pay")
        assert latch.conversation("careless").admit("pay"), "without the wait, it is paid twice"


def test_a_replica_that_only_the_cluster_remembers_is_needed(own_cluster):
    primary = own_cluster.owner()
    own_cluster.replica_of[primary].kill()
    primary.restart()
    eventually(primary.is_up)
    with pytest.raises(Unavailable, match="no replica that confirms"):
        pays(f"{primary.url}?socket_timeout=1")
    assert pays(primary.url, accept_loss=True)


def test_a_replica_that_missed_the_failover_is_needed(own_cluster):
    primary = own_cluster.owner()
    promoted, away = (own_cluster.replica_of[p] for p in (primary, own_cluster.other_than(primary)))
    Latch(PAY_ONCE, state=primary.url).close()
    away.cluster("REPLICATE", primary.id)
    eventually(lambda: len(promoted.cluster("REPLICAS", primary.id)) == 2)
    own_cluster.allow_failover(primary)
    away.kill()
    primary.kill()
    eventually(lambda: promoted.is_primary() and promoted.is_up())
    with pytest.raises(Unavailable, match="no replica that confirms"):
        pays(f"{promoted.url}?socket_timeout=1")


def test_a_deposed_primary_that_takes_over_before_it_has_caught_up_gives_no_yes(own_cluster):
    first = own_cluster.owner()
    second = own_cluster.replica_of[first]
    Latch(PAY_ONCE, state=first.url).close()
    first.kill()
    take_over(second)
    assert [pays(second.url), pays(second.url)] == [True, False]
    second.kill()
    first.start()
    eventually(lambda: not first.is_primary())
    take_over(first)
    with pytest.raises(FailedPrecondition, match="failed back"):
        pays(first.url)


def test_a_replica_that_takes_over_half_a_slot_gives_no_yes(own_cluster):
    source = own_cluster.owner()
    promoted, target = own_cluster.replica_of[source], own_cluster.other_than(source)
    slot, key = slot_of("default"), history_key("default")
    with Latch(PAY_ONCE, state=source.url, toolset="shop") as latch:
        assert latch.conversation("c").admit("pay")
        target.cluster("SETSLOT", slot, "IMPORTING", source.id)
        source.cluster("SETSLOT", slot, "MIGRATING", target.id)
        source.client().migrate("127.0.0.1", target.port, [key], 0, 60_000)
        eventually(lambda: key.encode() not in promoted.cluster("GETKEYSINSLOT", slot, 100))
        source.kill()
        take_over(promoted)
        promoted.cluster("SETSLOT", slot, "STABLE")  # as with Redis, whose replicas are not told
        for _ in range(2):
            with pytest.raises(Unavailable):
                latch.conversation("c").admit("pay")
    with pytest.raises(Unavailable, match="moving the store's slot"):
        Latch(PAY_ONCE, state=promoted.url, toolset="shop")
