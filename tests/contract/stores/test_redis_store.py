"""Positions between writers, expiry, and the servers that are refused."""

import traceback
from contextlib import closing

import pytest
import trustme
import xxhash

from tests.contract.stores.driver import append, change, read
from tests.support.redis_server import RedisServer, free_port
from toollatch.errors import DataLoss, FailedPrecondition, InvalidArgument, Unavailable
from toollatch.store.base import Conflict, Page
from toollatch.store.redis import RedisStore

KEY = "toollatch:2:{4:shop}:conversation:c"
NO_CONFIG = ("--rename-command", "CONFIG", "")
UNFIT = [
    (("--maxmemory-policy", "allkeys-lru"), "may evict"),
    (("--appendonly", "no"), "no append-only file.*--accept-loss"),
    (("--cluster-enabled", "yes"), "cluster"),
]


@pytest.fixture
def store(redis_server):
    with closing(RedisStore(redis_server.url)) as store:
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
def test_a_server_that_could_forget_is_refused(settings, why):
    with RedisServer(*settings, *NO_CONFIG) as server, pytest.raises(FailedPrecondition, match=why):
        RedisStore(server.url)


def test_accepting_loss_does_not_accept_eviction():
    with RedisServer("--appendonly", "no") as server:
        RedisStore(server.url, accept_loss=True).close()
        server.client().config_set("maxmemory-policy", "allkeys-lfu")
        with pytest.raises(FailedPrecondition, match="may evict"):
            RedisStore(server.url, accept_loss=True)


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
            RedisStore(redis_server.url)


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
    with closing(RedisStore(f"{redis_server.url}/1")) as other:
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
    ],
)
def test_no_error_holds_the_password(url, error):
    with RedisServer("--rename-command", "AUTH", "") as server:
        url = url.format(f"127.0.0.1:{server.port}")
        with pytest.raises(error) as raised:
            RedisStore(url)
    assert "planted" not in "".join(traceback.format_exception(raised.value)).lower()


def test_tls_checks_the_authority_and_the_name(tmp_path):
    authority, ca, pem = trustme.CA(), tmp_path / "ca.pem", tmp_path / "server.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    port = free_port()
    settings = ["--tls-cert-file", pem, "--tls-key-file", pem, "--tls-auth-clients", "no"]
    with RedisServer(*settings) as server:
        server.client().config_set("tls-port", port)
        RedisStore(f"rediss://127.0.0.1:{port}?ssl_ca_certs={ca}").close()
        for url in (f"rediss://127.0.0.1:{port}", f"rediss://localhost:{port}?ssl_ca_certs={ca}"):
            with pytest.raises(Unavailable, match="certificate verify failed"):
                RedisStore(url)


def test_the_stored_form_of_a_history(store, redis_server):
    append(store, "c", b"a", b"b")
    first = xxhash.xxh3_64_digest(b"a")
    second = xxhash.xxh3_64_digest(b"b", seed=int(first.hex(), 16))
    assert redis_server.client().lrange(KEY, 0, -1) == [first + b"a", second + b"b"]
