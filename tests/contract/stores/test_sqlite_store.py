"""Indexing, expiry, space, syncing, and commits that go wrong."""

import sqlite3
from contextlib import closing

import pytest

from tests.contract.stores.driver import append, change, read
from toollatch.errors import Unavailable
from toollatch.store.base import Cursor
from toollatch.store.sqlite import SqliteStore, file, heads, sweep


@pytest.fixture
def store(path, monkeypatch):
    monkeypatch.setattr(heads, "TAIL_ROWS", 200)
    monkeypatch.setattr(heads, "SLICE_KEYS", 8)
    monkeypatch.setattr(file, "BUSY_SECONDS", 0)
    with closing(SqliteStore(path)) as store:
        yield store


def create(store, names, time=1):
    for start in range(0, len(names), 50):
        store.commit(
            [change(name, bytes(100), time=time) for name in names[start : start + 50]], False
        )


def pragma(store, name):
    return store._database.execute(f"PRAGMA {name}").fetchone()[0]


def test_the_tail_stays_short(store):
    for batch in range(40):
        create(store, [f"{batch}-{number}" for number in range(50)])
        assert len(store._heads.tail) <= 2 * heads.TAIL_ROWS


def test_loading_and_deleting_do_not_scan(store):
    def steps(name):
        counted = []
        store._database.set_progress_handler(lambda: counted.append(1), 1)
        page = read(store, name)
        store.commit([change(name, b"", page.position, erase=True)], False)
        store._database.set_progress_handler(None, 1)
        assert page.facts
        return len(counted)

    create(store, [f"a{number}" for number in range(500)])
    create_more = [f"b{number}" for number in range(5000)]
    among_few = steps("a1")
    create(store, create_more)
    assert steps("a2") < among_few + 500


def test_deleted_conversations_free_their_space(store):
    sizes = []
    for batch in range(30):
        names = [f"{batch}-{number}" for number in range(500)]
        create(store, names)
        store.commit([change(name, erase=True) for name in names], False)
        sizes.append(pragma(store, "page_count"))
    assert sizes[-1] <= sizes[5] + 2


def test_expiry_finds_the_old_a_stretch_at_a_time(store, monkeypatch):
    monkeypatch.setattr(sweep, "STRETCH_KEYS", 100)
    old = [f"{number}-old" for number in range(300)]
    create(store, ["renewed", *old], time=10)
    create(store, [f"{number}-new" for number in range(300)], time=20)
    create(store, ["old, in the tail"], time=10)
    append(store, "renewed", b"again", time=20)
    stretches = [store.expired(20) for _ in range(7)]
    assert max(map(len, stretches)) <= 101
    found = {name for stretch in stretches for name in stretch}
    assert found == {("shop", name) for name in [*old, "old, in the tail"]}


def test_expiry_rests_between_passes_but_not_with_work_left(store, monkeypatch):
    monkeypatch.setattr(sweep, "MAX_FOUND", 30)
    create(store, [str(number) for number in range(400)], time=10)
    while found := store.expired(20):
        assert len(found) <= 60
        store.commit([change(name, erase=True) for _, name in found], False)
    assert store._database.execute("SELECT count(*) FROM log").fetchone() == (0,)
    create(store, ["late"], time=20)
    assert store.expired(21) == []
    assert store.expired(2_000_000) == [("shop", "late")]


def test_a_commit_is_synced_when_asked(store):
    full, normal = 2, 1
    for number, sync in enumerate([True, False, False, True, True, False]):
        store.commit([change(str(number), b"facts")], sync)
        assert pragma(store, "synchronous") == (full if sync else normal)


class Interrupted:
    """A connection whose nth statement is run, and then reported as interrupted."""

    def __init__(self, database, count):
        self.database, self.count, self.rollback = database, count, database.rollback

    def execute(self, *statement):
        rows = self.database.execute(*statement)
        self.count -= 1
        if not self.count:
            raise KeyboardInterrupt
        return rows


@pytest.mark.parametrize("statement", range(1, 8))
def test_an_interrupted_commit_is_whole_or_absent(store, path, statement):
    gone, grown = append(store, "gone", b"a"), append(store, "grown", b"b")
    changes = [change("gone", b"", gone, erase=True), change("grown", b"c", grown)]
    create(store, [str(number) for number in range(200)])
    store._database = Interrupted(store._database, statement)
    with pytest.raises(KeyboardInterrupt):
        store.commit(changes, True)
    store._database = store._database.database
    cursors = [Cursor("shop", name, None) for name in ("gone", "grown")]
    _, pages = store.read({}, cursors)
    assert [page.facts for page in pages] in ([b"a", b"b"], [b"", b"bc"])
    store.close()
    with closing(SqliteStore(path)) as reopened:
        assert reopened.read({}, cursors) == ({}, pages)


def test_a_full_disk_fails_the_commit_and_nothing_else(store):
    position = append(store, "c", b"kept")
    pragma(store, "max_page_count = 1")
    with pytest.raises(Unavailable, match="disk is full"):
        store.commit([change("c", bytes(100_000), position), change("new", b"lost")], True)
    assert (read(store, "c").facts, read(store, "new").facts) == (b"kept", b"")
    pragma(store, "max_page_count = 1000")
    append(store, "c", bytes(100_000))
    assert read(store, "c").facts == b"kept" + bytes(100_000)


def test_a_file_that_another_program_has_locked_is_unavailable(store, path):
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        for attempt in (store.check, lambda: append(store, "c", b"lost")):
            with pytest.raises(Unavailable, match="locked"):
                attempt()
    store.check()
    assert read(store, "c").facts == b""
