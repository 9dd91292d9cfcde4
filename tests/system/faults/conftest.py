import pytest

from tests.system.faults.relay import Relay


@pytest.fixture(params=["sqlite", "redis"])
def state(request, tmp_path):
    if request.param == "redis":
        return request.getfixturevalue("redis_server").url
    return tmp_path / "state.db"


@pytest.fixture
def relay(redis_server):
    with Relay(redis_server.port) as relay:
        yield relay
