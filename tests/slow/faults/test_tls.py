"""Every kind of store over TLS, on servers that speak nothing else and check their clients too."""

from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from tests.slow.faults.test_failover import pays, replica_flags, wait_for_promotion
from tests.support.certificates import Certificates
from tests.support.postgres_server import ROLE, PostgresServer
from tests.support.redis_server import RedisServer, Sentinel
from tests.support.sidecar import eventually
from toollatch import Unavailable

UNVERIFIED = "certificate verify failed"


@pytest.fixture
def ours(tmp_path):
    return Certificates(tmp_path / "ours")


@pytest.fixture
def strangers(tmp_path):
    return Certificates(tmp_path / "strangers")


def options(trusted, shown=None):
    return f"?ssl_ca_certs={trusted.ca}&ssl_certfile={(shown or trusted).pem}"


def assert_pays_once(url):
    assert [pays(url), pays(url)] == [True, False]


def assert_refused(url, why=None):
    with pytest.raises(Unavailable, match=why):
        pays(url)


@contextmanager
def showing(server, certificates):
    def show(pem):
        server.client().config_set("tls-cert-file", str(pem), "tls-key-file", str(pem))

    show(certificates.pem)
    yield
    show(server.tls.pem)


def test_valkey(ours, strangers):
    with RedisServer(tls=ours) as server:
        address = f"127.0.0.1:{server.port}"
        assert_refused(f"rediss://{address}?ssl_certfile={ours.pem}", UNVERIFIED)
        assert_refused(f"rediss://{address}{options(strangers, ours)}", UNVERIFIED)
        assert_refused(f"rediss://localhost:{server.port}{options(ours)}", "Hostname mismatch")
        assert_refused(f"rediss://{address}{options(ours, strangers)}")
        assert_refused(f"valkey://{address}")
        assert_pays_once(f"valkeys://{address}{options(ours)}")


def test_an_expired_certificate(tmp_path):
    expired = Certificates(tmp_path, not_after=datetime(2020, 1, 1, tzinfo=UTC))
    with RedisServer("--tls-auth-clients", "no", tls=expired) as server:
        assert_refused(f"rediss://127.0.0.1:{server.port}{options(expired)}", "has expired")


def test_sentinel_and_the_servers_that_it_names(ours, strangers):
    with (
        RedisServer(tls=ours) as primary,
        primary.replica() as replica,
        Sentinel(primary, 1) as sentinel,
    ):
        eventually(lambda: replica_flags(sentinel) == ["slave"])
        url = f"rediss+sentinel://127.0.0.1:{sentinel.port}/main"
        assert_refused(url + options(strangers, ours), f"names a primary.*{UNVERIFIED}")
        assert_refused(url.replace("127.0.0.1", "localhost") + options(ours), "Hostname mismatch")
        with showing(primary, strangers):
            assert_refused(url + options(ours), UNVERIFIED)
        assert pays(url + options(ours))
        primary.kill()
        wait_for_promotion(sentinel, replica)
        assert not pays(url + options(ours))


def test_postgres(ours, strangers):
    def url(trusted, shown, host="127.0.0.1", mode="verify-full"):
        files = f"sslrootcert={trusted.ca}&sslcert={shown.pem}&sslkey={shown.pem}"
        return f"postgresql://{ROLE}@{host}:{server.port}/{ROLE}?sslmode={mode}&{files}"

    with PostgresServer() as server:
        assert_refused(url(ours, ours), "does not support SSL")
        server.require_tls(ours)
        assert_refused(url(strangers, ours), UNVERIFIED)
        assert_refused(url(ours, ours, host="localhost"), "does not match host name")
        assert_refused(url(ours, strangers), "unknown ca|certificate|closed")
        assert_refused(url(ours, ours, mode="disable"), "no encryption")
        assert_pays_once(url(ours, ours))
