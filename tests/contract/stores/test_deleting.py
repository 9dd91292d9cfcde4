"""`Delete` leaves no id in any store, and what it does leave goes after 30 days."""

import random
import re
from contextlib import closing
from pathlib import Path

import pytest

from tests.contract.stores.driver import listed
from tests.contract.stores.dumps import dump_redis
from toollatch import Admit, Call, Latch, NotFound
from toollatch.core._core import Delete
from toollatch.store import open_store
from toollatch.store.base import Kind, Order, Scan

DAY = 86400
TOOLS = [{"name": "pay", "rerun": "disabled", "limits": {"all": {"max": 9999, "scope": "toolset"}}}]


@pytest.fixture(params=["sqlite", "redis", "postgres"])
def state(request, state_of):
    return state_of(request.param)


@pytest.fixture
def all_bytes(state, request):
    def all_bytes():
        if state.startswith("redis"):
            return dump_redis(state).encode()
        if state.startswith("postgres"):
            schema, server = state.rpartition("=")[2], request.getfixturevalue("postgres_server")
            rows = server.sql(f"SELECT key, mark FROM {schema}.subjects")
            rows += server.sql(f"SELECT key, entry FROM {schema}.entries")
            return b"".join(value for row in rows for value in row)
        return b"".join(path.read_bytes() for path in Path(state).parent.glob("state.db*"))

    return all_bytes


def test_no_id_is_left_once_delete_has_answered(state, all_bytes):
    with Latch(TOOLS, state=state, retain="1d") as latch:
        for id in ("ada@example.com", "bob@example.com"):
            assert latch.conversation(id).admit("pay")
        latch.conversation("ada@example.com").delete()
        assert b"bob@" in all_bytes() and b"ada@" not in all_bytes()


def test_none_is_left_among_the_bounds_of_a_files_index(path):
    """Ids that differ only at their ends are bounds in full. Most blocks stay well filled."""
    ids = [f"customer-{number:05}" for number in range(20_000)]
    with Latch([{"name": "pay"}], state=path) as latch:
        for first in range(0, len(ids), 1000):
            latch.batch(Admit("", id, [Call("pay")]) for id in ids[first : first + 1000])
    deleted = random.Random(1).sample(ids, 5000)
    with Latch(state=path) as latch:
        for first in range(0, len(deleted), 1000):
            latch._engine.execute_all([Delete("", id) for id in deleted[first : first + 1000]])
    left = set(re.findall(r"customer-[0-9]{5}", path.read_text("latin-1")))
    assert left == set(ids) - set(deleted)


def test_the_last_of_several_deletions_is_known_and_all_go_in_the_end(state):
    now = [1_800_000_000]
    with Latch(TOOLS, state=state, clock=lambda: now[0]) as latch:
        for wait in (0, 60, 2 * DAY):
            now[0] += wait
            assert latch.conversation("c").admit("pay")
            latch.conversation("c").delete()
            assert latch._engine.deleted_at("", "c") == now[0] * 10**6
        latch.conversation("never used").delete()
        assert latch._engine.deleted_at("", "never used") is None
    for wait, left in [(0, 2), (29 * DAY, 1), (2 * DAY, 0)]:
        now[0] += wait
        with Latch(state=state, clock=lambda: now[0]) as latch:
            latch.conversation("other").query()
        with closing(open_store(state)) as store:
            assert len(listed(store, Order.ID, toolset="default", kind=Kind.DELETION)) == left


def test_a_sidecar_that_has_it_cached_does_not_bring_it_back(shared_url):
    with Latch(TOOLS, state=shared_url) as one, Latch(state=shared_url) as other:
        run = other.conversation("c").admit("pay").run
        one.conversation("c").delete()
        with pytest.raises(NotFound):
            other.conversation("c").record(run)
        assert other._engine.scan(Scan("default", Order.ID, 9))[0] == []
        assert other.conversation("c").admit("pay").run != run
