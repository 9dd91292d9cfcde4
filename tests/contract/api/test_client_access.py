"""Addresses, tokens and certificates, from the clients' side."""

import pytest
import trustme

from tests.support.sidecar import Sidecar
from toollatch import TLS, Client, InvalidArgument, Unauthenticated, Unavailable

TOKEN = "planted-0123456789abcdef"
ENV = {"TOOLLATCH_TOKEN": TOKEN}


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def secured(authority, tmp_path_factory):
    """A sidecar that wants TLS, a client certificate and a token."""
    folder = tmp_path_factory.mktemp("tls")
    issued = authority.issue_cert("127.0.0.1")
    pems = {
        "tls-cert": issued.cert_chain_pems[0],
        "tls-key": issued.private_key_pem,
        "client-ca": authority.cert_pem,
    }
    for name, pem in pems.items():
        pem.write_to_path(folder / name)
    with Sidecar(*(f"--{name}={folder / name}" for name in pems), env=ENV) as sidecar:
        yield sidecar


@pytest.fixture(scope="module")
def on_a_socket(tmp_path_factory):
    address = f"unix:{tmp_path_factory.mktemp('unix') / 's'}"
    with Sidecar("--listen", address, "--fast-listen", "off", env=ENV):
        yield address


@pytest.fixture
def identity(authority):
    issued = authority.issue_cert("agent")
    return {"cert": issued.cert_chain_pems[0].bytes(), "key": issued.private_key_pem.bytes()}


def test_a_token_on_a_unix_socket(connect, on_a_socket, tools):
    assert connect(on_a_socket, token=f"{TOKEN}\n").register(tools).revision
    for token in (None, "planted-but-wrong"):
        client = connect(on_a_socket, token=token)
        assert client.health()
        with pytest.raises(Unauthenticated, match=on_a_socket) as caught:
            client.conversation("chat").admit("pay")
        assert "planted" not in f"{caught.value!r} {client!r}"


def test_tls_with_a_client_certificate(connect, secured, authority, identity, tools, tmp_path):
    as_windows_saves_it = {"encoding": "utf-8-sig", "newline": "\r\n"}
    (tmp_path / "ca.pem").write_text(authority.cert_pem.bytes().decode(), **as_windows_saves_it)
    tls = TLS(ca=tmp_path / "ca.pem", **identity)
    assert connect(secured.address, token=TOKEN, tls=tls).register(tools).revision
    assert repr(tls) == "TLS(ca=..., cert=..., key=...)"


def test_tls_that_either_side_distrusts_fails_closed(connect, secured, authority, identity):
    stranger = TLS(ca=trustme.CA().cert_pem.bytes(), **identity)
    for tls in (None, stranger, TLS(ca=authority.cert_pem.bytes())):
        with pytest.raises(Unavailable, match=secured.address):
            connect(secured.address, token=TOKEN, tls=tls, timeout=0.1).describe()


def test_local_traffic_ignores_a_proxy(connect, sidecar, secured, monkeypatch):
    monkeypatch.setenv("grpc_proxy", f"http://{secured.address}")  # ours, and no proxy
    monkeypatch.setenv("no_grpc_proxy", "nothing.invalid")
    assert connect(sidecar.address).health()


# Making a client opens no connection, so these addresses are never dialled.
@pytest.mark.parametrize(
    "address", ["192.0.2.1:1", "[2001:db8::1]:1", "localhost.invalid:1", "dns:///latch.invalid:1"]
)
def test_a_token_does_not_leave_the_machine_in_clear(address):
    with pytest.raises(InvalidArgument, match="in clear"):
        Client(address, token=TOKEN)
    for protection in ({"tls": TLS()}, {"insecure": True}):
        assert Client(address, token=TOKEN, **protection).address == address


@pytest.mark.parametrize("address", ["127.0.0.2:1", "[::1]:1", "localhost:1", "unix:socket"])
def test_a_token_needs_no_tls_on_this_machine(address):
    assert Client(address, token=TOKEN).address == address


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Client(""), "not an address"),
        (lambda: Client("localhost"), "not an address"),
        (lambda: Client("localhost:70000"), "not an address"),
        (lambda: Client("http://user:planted@localhost:1"), "not an address"),
        (lambda: Client(token="planted\nsecond"), "one line"),
        (lambda: Client(timeout=0), "timeout"),
        (lambda: Client(timeout=None), "timeout"),
        (lambda: Client(tls=True), "TLS"),
        (lambda: TLS(ca="missing.pem"), "missing.pem"),
        (lambda: TLS(ca=b"planted"), "PEM"),
        (lambda: TLS(cert=b"-----BEGIN", key=b"-----BEGIN ENCRYPTED planted"), "passphrase"),
        (lambda: TLS(key="-----BEGIN planted"), "both"),
    ],
)
def test_a_wrong_setting_is_named_at_once(make, cause):
    with pytest.raises(InvalidArgument, match=cause) as caught:
        make()
    assert "planted" not in str(caught.value)
