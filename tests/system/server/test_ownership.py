"""One sidecar to a port, a socket or a state file."""

import socket
from contextlib import ExitStack

import pytest

from tests.support.needs import require
from tests.support.sidecar import PORTS, Sidecar
from tests.system.server.helpers import available, refusal_to_start, write_rules
from toollatch import Client, FailedPrecondition, InvalidArgument
from toollatch.codec._http2 import library_missing
from toollatch_sidecar.transport import sockets
from toollatch_sidecar.transport.access import Access
from toollatch_sidecar.transport.addresses import TcpAddress, address_of, claim, parse_address

OPEN = Access(tls=None, authenticate=None, insecure=False)
ANY_PORT = TcpAddress("127.0.0.1", 0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("own")  # short enough for a socket's path


@pytest.fixture(scope="module")
def first(folder):
    with Sidecar(write_rules(folder), state=folder / "state.db") as sidecar:
        yield sidecar


@pytest.mark.parametrize("port", PORTS)
def test_a_second_sidecar_on_a_port_exits_and_makes_no_state(first, port, tmp_path):
    address = getattr(first, port)
    option = "--listen" if port == "address" else "--fast-listen"
    message = refusal_to_start(option, address, "--state", tmp_path / "second.db")
    assert f"{address}: it is already in use" in message
    assert not list(tmp_path.iterdir())
    assert available(address) == ["sign_in"]


def test_a_second_sidecar_on_a_state_file_exits(first, folder):
    assert "state.db" in refusal_to_start("--state", folder / "state.db")
    with Client(first.address) as client:
        assert client.conversation("c").admit("sign_in")


def test_a_socket_has_one_owner_and_outlives_none(folder):
    path = folder / "100%41.sock"
    target = f"unix:{path}".replace("%", "%25")  # a client's address is a URI
    with Sidecar(write_rules(folder), "--listen", f"unix:{path}") as sidecar:
        assert "already in use" in refusal_to_start("--listen", f"unix:{path}")
        assert available(target) == ["sign_in"]

        sidecar.kill()
        assert path.is_socket()
        sidecar.start()
        assert available(target) == ["sign_in"]
        if not library_missing():
            assert available(f"{target}.fast") == ["sign_in"]

        assert sidecar.stop() == 0
        assert not any(entry.is_socket() for entry in folder.iterdir())


def test_a_file_in_a_sockets_place_is_kept(folder):
    notes = folder / "notes"
    notes.write_text("keep me")
    assert "not a socket" in refusal_to_start("--listen", f"unix:{notes}")
    assert notes.read_text() == "keep me"


def test_another_programs_socket_is_kept(folder):
    path = str(folder / "other.sock")
    with socket.create_server(path, family=socket.AF_UNIX), socket.socket(socket.AF_UNIX) as peer:
        with pytest.raises(FailedPrecondition, match="already in use"), ExitStack() as held:
            held.enter_context(claim(parse_address(f"unix:{path}"), "--listen"))
        assert peer.connect_ex(path) == 0


def test_the_default_state_is_under_xdg_state_home(tmp_path):
    with Sidecar(state=None, env={"XDG_STATE_HOME": tmp_path / "new"}) as sidecar:
        with Client(sidecar.address) as client:
            client.register([{"name": "kept"}])
        assert available(sidecar.restart().address) == ["kept"]
    assert (tmp_path / "new/toollatch/state.db").is_file()


@pytest.mark.parametrize(
    ("text", "meaning", "local"),
    [
        ("127.0.0.1:7", "127.0.0.1:7", True),
        ("localhost:7", "127.0.0.1:7", True),
        ("7", "127.0.0.1:7", True),
        ("[::1]:7", "[::1]:7", True),
        ("unix:/run/a.sock", "unix:/run/a.sock", True),
        ("unix:///run/a.sock", "unix:/run/a.sock", True),
        ("0.0.0.0:7", "0.0.0.0:7", False),
        ("0:7", "0.0.0.0:7", False),
        ("[::]:7", "[::]:7", False),
    ],
)
def test_addresses(text, meaning, local):
    address = parse_address(text)
    assert (str(address), address.local) == (meaning, local)


@pytest.mark.parametrize("text", ["", ":7", "localhost", "localhost:65536", "http://a:7", "unix:"])
def test_bad_addresses(text):
    with pytest.raises(InvalidArgument, match="HOST:PORT"):
        parse_address(text)


class TestTheDefaultLane:
    """The usual ports are stood in for by free ones."""

    @pytest.fixture
    def held(self):
        with ExitStack() as held:
            yield held

    @pytest.fixture
    def listen(self):
        with claim(ANY_PORT, "") as free:
            return address_of(free)

    @pytest.fixture
    def taken(self, held, monkeypatch):
        require(not library_missing(), "the fast lane needs libnghttp2")
        other = held.enter_context(claim(ANY_PORT, ""))
        monkeypatch.setattr(sockets, "_USUAL_LANE", address_of(other))
        return other

    def test_is_at_the_usual_port(self, held, taken, listen):
        usual = address_of(taken)
        taken.close()
        assert address_of(sockets.claim_sockets(held, listen, None, None, OPEN).lane) == usual

    def test_takes_another_port_if_listen_was_moved(self, held, taken, listen):
        assert address_of(sockets.claim_sockets(held, listen, None, None, OPEN).lane).local

    def test_is_an_error_if_it_was_not(self, held, taken, listen, monkeypatch):
        monkeypatch.setattr(sockets, "DEFAULT_PORT", listen.port)
        with pytest.raises(FailedPrecondition, match="--fast-listen another address, or 'off'"):
            sockets.claim_sockets(held, listen, None, None, OPEN)

    def test_is_off_without_the_library_unless_asked_for(self, held, monkeypatch, caplog):
        monkeypatch.setattr(sockets, "library_missing", lambda: "install libnghttp2-14")
        caplog.set_level("INFO")
        assert sockets.claim_sockets(held, ANY_PORT, None, None, OPEN).lane is None
        assert caplog.messages == ["The fast lane is off: install libnghttp2-14"]
        with pytest.raises(FailedPrecondition, match="install libnghttp2-14"):
            sockets.claim_sockets(held, ANY_PORT, ANY_PORT, None, OPEN)

    def test_can_be_turned_off(self, held):
        assert sockets.claim_sockets(held, ANY_PORT, "off", None, OPEN).lane is None
