import gc

import pytest

from tests.support.redis_server import RedisServer


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What pytest collects lasts for the whole run, so the garbage collector need not walk it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture
def redis_server():
    with RedisServer() as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    return redis_server.url


@pytest.fixture(scope="session")
def postgres_server():
    """Shared by all tests. One that stops it or changes its settings starts its own."""
    from tests.support.postgres_server import PostgresServer

    with PostgresServer() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    return postgres_server.new_url()


@pytest.fixture
def state_of(request, tmp_path):
    """Gives an empty `state` for "memory", "sqlite", "redis" or "postgres"."""
    local = {"memory": "memory", "sqlite": str(tmp_path / "state.db")}
    return lambda store: local.get(store) or request.getfixturevalue(f"{store}_url")


@pytest.fixture(params=["redis", "postgres"])
def shared_url(request, state_of):
    return state_of(request.param)
