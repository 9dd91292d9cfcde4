"""Indexing, scanning, erasing, expiry, space, and commits that go wrong."""

import random
import sqlite3
from contextlib import closing

import pytest

from tests.contract.stores.driver import append, change, read
from toollatch.errors import Unavailable
from toollatch.store.base import Change, Cursor, Kind, Order, Scan
from toollatch.store.sqlite import _sqlite, layout, locks, scan
from toollatch.store.sqlite._sqlite import RING, hash_in_ring
from toollatch.store.sqlite.mark import read_mark
from toollatch.store.sqlite.store import SqliteStore


@pytest.fixture
def store(path, monkeypatch):
    monkeypatch.setattr(_sqlite, "WAIT", 200)
    monkeypatch.setattr(locks, "BUSY_SECONDS", 0)
    with closing(SqliteStore(path)) as store:
        yield store


def create(store, names, time=1):
    for start in range(0, len(names), 50):
        store.commit(
            [change(name, bytes(100), time=time) for name in names[start : start + 50]], False
        )


def pragma(store, name):
    return store._file.database.execute(f"PRAGMA {name}").fetchone()[0]


def pages_of(store, *request, **more):
    token = ""
    while True:
        heads, token = store.scan(Scan(*request, token=token, **more))
        yield [head.id for head in heads]
        if not token:
            return


def listed(store, *request, **more):
    return [name for page in pages_of(store, *request, **more) for name in page]


def test_the_index_keeps_up_with_the_log(store):
    for batch in range(60):
        create(store, [f"{number}-{batch}" for number in range(50)])
        contents = store._file.contents
        assert contents.log.end - contents.state.indexed <= 2 * _sqlite.WAIT


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.heavy
def test_random_work_agrees_with_a_dict(path, seed, monkeypatch):
    monkeypatch.setattr(_sqlite, "WAIT", 150)
    monkeypatch.setattr(scan, "MAX_BLOCKS", 2)
    chance, store, expected = random.Random(seed), SqliteStore(path), {}
    names = [f"{number:03}".ljust(chance.randint(3, 500), "é") for number in range(150)]
    subjects = [(t, name, kind) for t in ("shop", "sho") for name in names for kind in Kind]
    for step in range(300):
        chosen = chance.sample(subjects, chance.choice([1, 3, 30]))
        changes = []
        for toolset, name, kind in chosen:
            _, [page] = store.read({}, [Cursor(toolset, name, None, kind)])
            before = expected.pop((toolset, name, kind), [b""])[0]
            assert page.facts == before
            erase = chance.random() < (0.1 if step < 200 else 0.9)
            facts = chance.randbytes(chance.choice([1, 50, 50, 5000] + [0] * 9 * erase))
            time, since = chance.randint(1, 40), chance.choice([0, 0, chance.randint(1, 9)])
            if facts:
                expected[toolset, name, kind] = [facts if erase else before + facts, time, since]
            changes.append(
                Change(toolset, name, page.position, None, erase, facts, time, kind, since)
            )
        store.commit(changes, False)
        if chance.random() < 0.05:
            store._file._must_recover = chance.random() >= 0.3  # mostly, it ends as in a crash
            store._file.close()
            store = SqliteStore(path)
            mine = {n: head for (t, n, k), head in expected.items() if (t, k) == ("shop", 0)}
            limit = chance.choice([1, 7, 1000])
            latest = sorted(mine, key=lambda name: (-mine[name][1], name))
            assert listed(store, "shop", Order.LATEST, limit) == latest
            opened = sorted((since, name) for name, (_, _, since) in mine.items() if since)
            assert listed(store, "shop", Order.OPEN, limit) == [name for _, name in opened]
            by_id = sorted(name for name in mine if name.startswith("0"))
            assert listed(store, "shop", Order.ID, limit, prefix="0") == by_id
    store.close()


def steps_of(store, work):
    counted = []
    store._file.database.set_progress_handler(lambda: counted.append(1), 1)
    work()
    store._file.database.set_progress_handler(None, 1)
    return len(counted)


def test_work_on_a_few_does_not_grow_with_the_rest(store):
    def work():
        page = read(store, name)
        store.commit([change(name, b"", page.position, erase=True)], False)
        for order in Order:
            store.scan(Scan("shop", order, 3))

    create(store, [f"a{number}" for number in range(500)])
    name = "a1"
    among_few = steps_of(store, work)
    create(store, [f"b{number}" for number in range(30_000)])
    name = "a200"
    assert steps_of(store, work) < among_few + 200


def test_deleted_conversations_free_their_space_around_those_that_stay(store):
    sizes = []
    for batch in range(20):
        names = [f"{batch:02}-{number}" for number in range(500)]
        create(store, names)
        store.commit([change(name, erase=True) for name in names if name[-2:] != "00"], False)
        sizes.append(pragma(store, "page_count"))
    assert sizes[-1] <= sizes[5] + 8


def test_erasing_leaves_no_byte_in_any_file(store, path):
    chance = random.Random(1)
    positions = dict.fromkeys(f"name{number:03}" for number in range(120))
    for _ in range(60):
        names = chance.sample(sorted(positions), 20)
        changes = [
            change(name, f"<{name}>".encode() * chance.choice([1, 9, 900]), positions[name])
            for name in names
        ]
        positions.update(zip(names, store.commit(changes, False), strict=True))
    left = chance.sample(sorted(positions), len(positions))
    while left:
        erased, left = left[:12], left[12:]
        store.commit([change(name, erase=True) for name in erased], True)
        stored = b"".join(file.read_bytes() for file in path.parent.iterdir())
        assert not [name for name in erased if f"<{name}>".encode() in stored]
        assert all(name.encode() in stored for name in left if positions[name])
    assert b"name" not in stored


def test_expiry_finds_the_old_a_stretch_at_a_time(store):
    old = [f"{number}-old" for number in range(900)]
    create(store, ["renewed", *old], time=10)
    create(store, [f"{number}-new" for number in range(900)], time=20)
    create(store, ["old, not yet indexed"], time=10)
    append(store, "renewed", b"again", time=20)
    store.commit([Change("shop", "a count", None, None, False, b"1", 10, Kind.COUNT)], False)
    found = []
    while stretch := store.expired(20):
        assert len(stretch) <= scan.MAX_EXPIRED
        found += stretch
        store.commit([change(name, erase=True) for _, name in stretch], False)
    assert sorted(found) == sorted(("shop", name) for name in [*old, "old, not yet indexed"])
    assert store.expired(21) == []  # between passes
    assert store.expired(2_000_000)


def test_the_mark_moves_with_a_sync_which_a_check_makes_up_for(store, path):
    marked = 0
    for number, sync in enumerate([True, False, False, True, False]):
        [position] = store.commit([change(str(number), b"facts")], sync)
        marked = position if sync else marked
        assert read_mark(path.with_name("state.db-mark")).end == marked + 1
    store.check()
    assert read_mark(path.with_name("state.db-mark")).end == position + 1


def test_the_ring_of_recent_writes_goes_round(store, path):
    first = append(store, "first", b"facts")
    for _ in range(RING - 5):
        store._file.contents.log.note(b"other")
    last = append(store, "last", bytes(10 * 256))  # it takes a number for each 256 bytes
    ring = path.with_name("state.db-mark").read_bytes()
    assert hash_in_ring(ring, first) is None
    for number in (last, last + 10):
        assert hash_in_ring(ring, number) == _sqlite.hash_key(layout.key_of(change("last")))


@pytest.mark.parametrize("statement", range(1, 12))
def test_an_interrupted_commit_is_whole_or_absent(store, path, statement):
    gone, grown = append(store, "gone", b"a"), append(store, "grown", b"b")
    changes = [change("gone", b"", gone, erase=True), change("grown", b"c", grown)]
    create(store, [str(number) for number in range(200)])
    database, seen = store._file.database, []
    database.set_trace_callback(seen.append)
    database.set_progress_handler(lambda: len(seen) == statement and not seen.append(""), 1)
    with pytest.raises(Unavailable, match="interrupted"):
        store.commit(changes, True)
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
