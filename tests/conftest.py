import pytest

from tests.support.redis_server import RedisServer


@pytest.fixture
def redis_server():
    with RedisServer() as server:
        yield server
