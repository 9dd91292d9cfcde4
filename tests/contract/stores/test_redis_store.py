"""The keys on Valkey or Redis, replicas, and the servers that are refused."""

import signal
import socket
import traceback
from contextlib import closing

import pytest
import xxhash

from tests.contract.stores.driver import append, change, listed, read
from tests.support.redis_server import RedisServer
from tests.support.sidecar import PATIENCE, eventually
from toollatch.errors import DataLoss, FailedPrecondition, InvalidArgument, Unavailable
from toollatch.store import open_store
from toollatch.store.base import Conflict, Kind, Order, Page, StoredToolset
from toollatch.store.redis.keys import FORMAT, REPLICATION

KEY = "toollatch:2:{4:shop}:conversation:c"
NO_CONFIG = ("--rename-command", "CONFIG", "")
NO_INFO = ("--user", "managed", "on", ">managed", "~*", "+@all", "-info", "-config", "-role")
LOSSY = [
    (("--appendonly", "no"), "no append-only file"),
    (("--appendfsync", "everysec"), "appendfsync is everysec"),
    (("--appendfsync", "no"), "appendfsync is no"),
    (("--no-appendfsync-on-rewrite", "yes"), "no-appendfsync-on-rewrite is yes"),
]
UNFIT = [
    (("--maxmemory-policy", "allkeys-lru"), "may evict"),
    (("--maxmemory-policy", "allkeys-lfu", *NO_CONFIG), "may evict"),
    (("--cluster-enabled", "yes"), "cluster mode"),
]


@pytest.fixture
def store(redis_server):
    with closing(open_store(redis_server.url)) as store:
        yield store


@pytest.mark.parametrize("lost", [3, 2], ids=["deleted", "tail lost"])
def test_regrowth_to_the_same_length_and_ending_fools_nobody(store, redis_server, lost):
    held = append(store, "c", b"a", b"b", b"z")
    for _ in range(lost):
        redis_server.client().rpop(KEY)
    last = append(store, "c", *[b"a", b"B", b"z"][-lost:])
    assert read(store, "c", held) == Page(last, b"aBz", True)
    assert isinstance(store.commit([change("c", b"x", held)], True)[0], Conflict)


@pytest.mark.parametrize("damage", [("LSET", KEY, 0, "other"), ("LPOP", KEY), ("SET", KEY, "x")])
def test_damage_fails_one_conversation(store, redis_server, damage):
    append(store, "c", b"a", b"b")
    append(store, "other", b"y")
    redis_server.client().execute_command(*damage)
    assert isinstance(read(store, "c"), DataLoss)
    assert read(store, "other").facts == b"y"


@pytest.mark.parametrize(("settings", "why"), UNFIT)
def test_no_option_accepts_eviction_or_a_cluster(settings, why):
    with RedisServer(*settings) as server, pytest.raises(FailedPrecondition, match=why):
        open_store(server.url, accept_loss=True, trust_server_settings=True)


@pytest.mark.parametrize(("settings", "why"), LOSSY)
def test_a_server_that_a_crash_could_set_back_needs_the_loss_accepted(settings, why):
    with RedisServer(*settings) as server:
        with pytest.raises(FailedPrecondition, match=f"{why}.*--accept-loss"):
            open_store(server.url, trust_server_settings=True)
        open_store(server.url, accept_loss=True).close()


def test_what_a_managed_server_hides_is_named_and_can_be_vouched_for():
    with RedisServer(*NO_INFO) as server:
        url = server.url.replace("//", "//managed:managed@")
        with pytest.raises(FailedPrecondition, match=r"policy.*appendonly.*appendfsync.*--trust"):
            open_store(url)
        with pytest.raises(FailedPrecondition, match="whether maxmemory-policy is noeviction: "):
            open_store(url, accept_loss=True)
        with closing(open_store(url, trust_server_settings=True)) as store:
            assert append(store, "c", b"a") == read(store, "c").position


def test_trust_does_not_overrule_what_a_managed_server_shows():
    with RedisServer(*NO_CONFIG) as server:
        with pytest.raises(FailedPrecondition, match="whether appendfsync is always"):
            open_store(server.url)
        server.restart("--appendonly", "no")
        with pytest.raises(FailedPrecondition, match="no append-only file"):
            open_store(server.url, trust_server_settings=True)


def test_a_volatile_policy_finds_nothing_to_evict():
    with (
        RedisServer("--maxmemory-policy", "volatile-lru") as server,
        closing(open_store(server.url, retain=3600)) as store,
    ):
        append(store, "c", b"a")
        server.client().config_set("maxmemory", 1)
        with pytest.raises(Unavailable, match="maxmemory"):
            append(store, "c", b"b")
        assert server.client().info()["evicted_keys"] == 0
        assert read(store, "c").facts == b"a"


def test_scripts_declare_their_keys_and_a_toolsets_keys_share_a_tag(redis_server):
    with redis_server.client().monitor() as monitor:
        with closing(open_store(redis_server.url, retain=0.001)) as store:
            store.save_toolset("shop", StoredToolset("r", b"r"))
            both = [change("c", b"x", revision="r", kind=kind, together=True) for kind in Kind]
            for _ in range(3):  # the last of these claims a turn
                store.commit(both, True)
            assert listed(store, Order.ID) == listed(store, Order.LATEST)
            assert read(store, "c").facts == b"x"
            eventually(lambda: store.expired(0))
        redis_server.client().echo("end")
        declared, touched = [], set()
        while (seen := monitor.next_command())["command"] != "ECHO end":
            _, *words = seen["command"].split(" ")
            if seen["client_type"] != "lua":
                declared = words
            elif words:
                assert words[0] in declared
                touched.add(words[0])
    own = {
        key
        for key in touched
        if not key.startswith(("toollatch:1:", "toollatch:2:{server}", FORMAT))
    }
    assert {key[: key.index("}")] for key in own} == {"toollatch:2:{4:shop"}
    assert {KEY, "toollatch:2:{4:shop}:next"} < own


def freeze(replica, store):
    """Only then is the store's wait for it short: one that runs may be slow to sync its disk."""
    replica.send_signal(signal.SIGSTOP)
    store._server._address.timeout = 0.1


def test_nothing_is_answered_that_the_replica_lacks(redis_server):
    url = f"{redis_server.url}?socket_timeout={PATIENCE}"
    with (
        redis_server.replica() as replica,
        closing(open_store(url)) as store,
        closing(open_store(url, accept_loss=True)) as careless,
    ):
        held = append(store, "c", b"a")
        assert replica.client().llen(KEY) == 1
        freeze(replica, store)
        with pytest.raises(Unavailable, match="no replica that confirms"):
            store.commit([change("c", b"b", held)], True)
        assert read(careless, "c").facts == b"ab"
        with pytest.raises(Unavailable, match="no replica that confirms"):
            read(store, "c", held)  # or a retry would be given its yes
        replica.kill()
        eventually(lambda: not redis_server.client().info()["connected_slaves"])
        with pytest.raises(Unavailable, match="no replica that confirms"):
            read(store, "c", held)  # the replica may be taking over, out of sight
        redis_server.restart()
        with pytest.raises(Unavailable, match="no replica that confirms"):
            read(store, "c", held)


def assert_does_not_start(server):
    with pytest.raises(Unavailable, match="no replica that confirms"):
        open_store(server.url)


def test_a_start_during_the_replicas_outage_needs_it_until_it_is_retired(redis_server):
    with redis_server.replica():
        pass
    assert_does_not_start(redis_server)  # though no sidecar ever saw the replica
    redis_server.restart()
    assert_does_not_start(redis_server)  # though the server has forgotten it
    open_store(redis_server.url, accept_loss=True).close()
    redis_server.client().config_resetstat()
    redis_server.client().delete(REPLICATION)
    open_store(redis_server.url).close()


def test_a_replica_that_is_still_syncing_is_needed_and_a_backup_is_not(redis_server):
    client = redis_server.client()
    client.config_set("repl-diskless-sync-delay", 1000)
    with socket.create_connection(("127.0.0.1", redis_server.port)) as backup:
        backup.sendall(b"REPLCONF capa eof rdb-only 1\r\n")  # as the option --rdb does
        backup.recv(100)
        backup.sendall(b"SYNC\r\n")
        eventually(lambda: client.info()["connected_slaves"] == 1)
        open_store(redis_server.url).close()
        with RedisServer("--replicaof", "127.0.0.1", str(redis_server.port)):
            eventually(lambda: client.info()["connected_slaves"] == 2)
            client.config_resetstat()
            assert_does_not_start(redis_server)


def test_a_promoted_primary_serves_alone_until_it_has_had_a_replica(redis_server):
    with redis_server.replica() as promoted:
        with closing(open_store(redis_server.url)) as store:
            append(store, "c", b"a")
        promoted.client().replicaof("NO", "ONE")
        for _ in range(2):
            with closing(open_store(promoted.url)) as store:
                assert read(store, "c").facts == b"a"
        with promoted.replica():
            pass
        assert_does_not_start(promoted)


def test_a_replica_that_joins_is_waited_for_at_once(redis_server, monkeypatch):
    monkeypatch.setattr("toollatch.store.shared.server._VET_EVERY", 1000)
    url = f"{redis_server.url}?socket_timeout={PATIENCE}"
    with closing(open_store(url)) as store, redis_server.replica() as replica:
        freeze(replica, store)
        with pytest.raises(Unavailable, match="no replica that confirms"):
            store.commit([change("c", b"a")], True)


def test_a_server_that_comes_back_unfit_is_not_used(store, redis_server):
    append(store, "c", b"a")
    redis_server.restart("--appendonly", "no")
    for _ in range(2):
        with pytest.raises(Unavailable, match="no append-only file"):
            read(store, "c")
    redis_server.restart("--appendonly", "yes")
    assert read(store, "c").facts == b"a"


def test_a_setting_changed_in_place_is_noticed_by_the_check(store, redis_server):
    redis_server.client().config_set("maxmemory-policy", "allkeys-lru")
    for attempt in (store.check, lambda: read(store, "c")):
        with pytest.raises(Unavailable, match="may evict"):
            attempt()


def test_a_primary_that_becomes_a_replica_answers_nothing(store, redis_server):
    with RedisServer() as primary:
        redis_server.client().replicaof("127.0.0.1", primary.port)
        with pytest.raises(Unavailable, match="replica"):
            read(store, "c")
        with pytest.raises(FailedPrecondition, match="replica"):
            open_store(redis_server.url)


def test_a_server_out_of_memory_can_still_be_read_and_emptied(store, redis_server):
    position = append(store, "c", b"a")
    redis_server.client().config_set("maxmemory", 1)
    for attempt in (store.check, lambda: append(store, "c", b"b")):
        with pytest.raises(Unavailable, match="maxmemory"):
            attempt()
    assert read(store, "c").facts == b"a"
    assert store.commit([change("c", b"", position, erase=True)], True) == [None]


def test_databases_are_separate(store, redis_server):
    append(store, "c", b"a")
    with closing(open_store(redis_server.url + "/1")) as other:
        assert read(other, "c").facts == b""


@pytest.mark.parametrize(
    ("url", "error"),
    [
        ("redis://:PLANTED@{}", Unavailable),
        ("redis://PLANTED@{}", Unavailable),
        ("redis://{}?password=PLANTED", Unavailable),
        ("redis://:PLANTED/x@{}", InvalidArgument),
        ("redis://:PLANTED#x@{}", InvalidArgument),
        ("redis://:PLANTED?x@{}", InvalidArgument),
        ("redis://:PLANTED@{}/history", InvalidArgument),
        ("redis://:x@{}?PLANTED=1", InvalidArgument),
        ("redis://:PLANTED@", InvalidArgument),
        ("redis+sentinel://:PLANTED@{}/main?sentinel_password=PLANTED", Unavailable),
        ("redis+sentinel://:PLANTED@{}", InvalidArgument),
        ("redis+sentinel://:PLANTED/x@{}/main", InvalidArgument),
        ("redis+sentinel://PLANTED/x@{}/main", InvalidArgument),
    ],
)
def test_no_error_holds_the_password(url, error):
    with RedisServer("--rename-command", "AUTH", "") as server:
        url = url.format(f"127.0.0.1:{server.port}")
        with pytest.raises(error) as raised:
            open_store(url)
    assert "planted" not in "".join(traceback.format_exception(raised.value)).lower()


def test_the_stored_form_of_a_history(store, redis_server):
    append(store, "c", b"a", b"b")
    one, two = b"\xf3a", b"\xf3b"  # the tag is no fact's first byte, so release 0.2 refuses them
    first = xxhash.xxh3_64_digest(one)
    second = xxhash.xxh3_64_digest(two, seed=int(first.hex(), 16))
    assert redis_server.client().lrange(KEY, 0, -1) == [first + one, second + two]
