import itertools
from contextlib import ExitStack

import pytest

from tests.contract.api.awaited import Awaited, background_loop
from tests.contract.api.relay import Relay
from tests.contract.api.transports import using
from tests.support.redis_server import RedisServer
from tests.support.sidecar import PATIENCE, Sidecar
from toollatch import AsyncClient, Client, Latch

TOOLS = [
    {"name": "find", "rerun": "allowedWithDifferentParameters"},
    {"name": "sign_in"},
    {"name": "pay", "rerun": "disabled"},
    {"name": "receipt", "prerequisites": ["sign_in", "pay"]},
]
EMBEDDED = ["memory", "sqlite", "redis"]
REMOTE = ["blocking-grpcio", "blocking-native", "async-grpcio", "async-native"]
_numbers = itertools.count()


@pytest.fixture(scope="session")
def sidecar(tmp_path_factory):
    with Sidecar(state=tmp_path_factory.mktemp("sidecar") / "state.db") as running:
        yield running


@pytest.fixture(scope="session")
def loop():
    with background_loop() as running:
        yield running


@pytest.fixture(scope="session", params=EMBEDDED + REMOTE)
def shared_latch(request, tmp_path_factory):
    with ExitStack() as held:
        if request.param == "memory":
            latch = Latch(state="memory")
        elif request.param == "sqlite":
            latch = Latch(state=tmp_path_factory.mktemp("latch") / "state.db")
        elif request.param == "redis":
            latch = Latch(state=held.enter_context(RedisServer()).url)
        else:
            address = request.getfixturevalue("sidecar").address
            latch = _client(request.param, request.getfixturevalue("loop"), address)
        yield held.enter_context(latch)


@pytest.fixture
def tools():
    return TOOLS


@pytest.fixture
def toolset():
    """A name that no other test uses."""
    return f"toolset-{next(_numbers)}"


@pytest.fixture
def latch(shared_latch, toolset):
    """Each kind of latch in turn, with TOOLS registered as `toolset`."""
    shared_latch.register(TOOLS, toolset)
    return shared_latch


@pytest.fixture
def chat(latch, toolset):
    return latch.conversation("chat", toolset)


@pytest.fixture(params=REMOTE)
def connect(request, loop):
    """Makes each kind of client in turn."""
    with ExitStack() as held:
        yield lambda *args, **options: held.enter_context(
            _client(request.param, loop, *args, **options)
        )


@pytest.fixture
def direct(sidecar, toolset):
    """The conversation "chat" as the sidecar has it, whatever a relay does."""
    with Client(sidecar.address, toolset=toolset, timeout=PATIENCE) as client:
        client.register(TOOLS)
        yield client.conversation("chat")


@pytest.fixture
def relay(sidecar, direct):
    with Relay(sidecar.address) as running:
        yield running


def _client(kind, loop, address, timeout=PATIENCE, **options):
    style, transport = kind.split("-")
    with using(transport):
        if style == "blocking":
            return Client(address, timeout=timeout, **options)
        return Awaited(AsyncClient(address, timeout=timeout, **options), loop)
