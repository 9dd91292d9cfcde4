"""What a store must do because several write to it."""

import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from tests.contract.stores.driver import append, change, listed, read
from tests.support.sidecar import PATIENCE, eventually
from toollatch.store import open_store
from toollatch.store.base import Change, Conflict, Cursor, Kind, Order, Page, StoredToolset
from toollatch.store.shared import turns


@pytest.fixture
def connect(shared_url):
    with ExitStack() as opened:
        yield lambda **options: opened.enter_context(closing(open_store(shared_url, **options)))


@pytest.fixture
def store(connect):
    return connect()


def take(store, names, meanwhile=lambda: None):
    """Adds a byte to each of these counts, and to a conversation of the same name, or to none."""
    cursors = [Cursor("shop", name, None, kind) for name in names for kind in Kind]
    _, pages = store.read({}, cursors)
    meanwhile()
    changes = [
        change(cursor.id, b"x", page.position, kind=cursor.kind, together=True)
        for cursor, page in zip(cursors, pages, strict=True)
    ]
    [lost] = {isinstance(position, Conflict) for position in store.commit(changes, True)}
    return not lost


def refused(store, sent):
    return isinstance(store.commit([sent], True)[0], Conflict)


def test_a_reader_is_given_only_what_it_lacks(store):
    held = append(store, "c", b"a")
    assert read(store, "c", held) == Page(held, b"", False)
    last = append(store, "c", b"b", b"c")
    assert read(store, "c", held) == Page(last, b"bc", False)
    store.commit([change("c", b"", last, erase=True)], True)
    assert read(store, "c", held) == Page(None, b"", True)


def test_a_stale_change_is_left_out_and_the_rest_are_stored(store):
    stale = append(store, "c", b"a")
    append(store, "c", b"b")
    assert refused(store, change("c", b"x", None))
    assert refused(store, change("c", b"", stale, erase=True))
    first, second = store.commit([change("c", b"x", stale), change("other", b"y")], True)
    assert isinstance(first, Conflict)
    assert (read(store, "c").facts, read(store, "other")) == (b"ab", Page(second, b"y", True))


def test_a_change_decided_under_old_rules_is_left_out(store):
    assert refused(store, change("c", b"x", revision="r1"))
    store.save_toolset("shop", StoredToolset("r2", b"rules"))
    assert refused(store, change("c", b"x", revision="r1"))
    assert not refused(store, change("c", b"x", revision="r2"))
    assert not refused(store, change("from a file", b"x", revision=None))


def test_a_toolsets_changes_are_left_out_once_a_condition_fails(store):
    def commit(position, id):
        changes = [change(id, b"x"), Change("other", id, None, None, False, b"x", 1)]
        positions = store.commit(changes, True, [Cursor("shop", "watched", position)])
        return [not isinstance(position, Conflict) for position in positions]

    assert commit(None, "a") == [True, True]
    held = append(store, "watched", b"1")
    assert (commit(None, "b"), commit(held, "c")) == ([False, True], [True, True])
    assert read(store, "watched") == Page(held, b"1", True)
    store.commit([change("watched", b"", held, erase=True, watched=True)], True)
    assert commit(held, "d") == [False, True]
    assert [head.id for head in listed(store, Order.ID)] == ["a", "c"]


def test_a_subject_that_was_removed_is_not_written_on(store):
    held = append(store, "c", b"a")
    store.commit([change("c", b"", held, erase=True)], True)
    assert refused(store, change("c", b"x", held))
    assert (read(store, "c"), listed(store, Order.ID)) == (Page(None, b"", True), [])


def test_a_history_that_was_replaced_by_one_as_long_is_given_whole(store):
    held = append(store, "c", b"a", b"z")
    store.commit([change("c", b"b", held, erase=True)], True)
    last = append(store, "c", b"z")
    assert read(store, "c", held) == Page(last, b"bz", True)
    assert refused(store, change("c", b"x", held))


@pytest.mark.parametrize("stale", ["conversation", "count", "rules"])
def test_changes_that_belong_together_are_all_left_out(store, stale):
    store.save_toolset("shop", StoredToolset("r1", b"rules"))
    kept = append(store, "kept", b"a")
    group = {
        "conversation": change("c", b"x", together=True),
        "count": change("n", b"x", kind=Kind.COUNT, together=True),
        "rules": change("kept", b"", kept, erase=True, revision="r1", together=True),
    }
    if stale == "rules":
        store.save_toolset("shop", StoredToolset("r2", b"rules"))
    else:
        store.commit([group[stale]], True)
    *lost, alone = store.commit([*group.values(), change("alone", b"y")], True)
    assert all(isinstance(each, Conflict) for each in lost)
    assert read(store, "alone") == Page(alone, b"y", True)
    assert [read(store, each.id, kind=each.kind).facts for each in group.values()] == [
        b"x" * (stale == "conversation"),
        b"x" * (stale == "count"),
        b"a",
    ]


def test_a_stale_change_outside_the_group_does_not_stop_it(store):
    append(store, "stale", b"a")
    lost, won = store.commit([change("stale", b"x"), change("c", b"y", together=True)], True)
    assert isinstance(lost, Conflict)
    assert read(store, "c") == Page(won, b"y", True)


def test_writers_that_take_counts_in_any_order_all_get_through(connect):
    def work(seed, store):
        chance, taken = random.Random(seed), []
        for step in range(15):
            names = chance.sample([*"abcdef", *(f"new {step} {n}" for n in range(3))], 4)
            while not take(store, names):
                pass
            taken += names
        return taken

    stores = [connect() for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        taken = [name for names in pool.map(work, range(4), stores) for name in names]
    for kind in Kind:
        assert all(read(stores[0], n, kind=kind).facts == b"x" * taken.count(n) for n in set(taken))


def test_a_slow_writer_gets_its_turn_and_then_gives_way(connect, monkeypatch):
    monkeypatch.setattr(turns, "_CLAIM_MS", PATIENCE * 1000)
    monkeypatch.setattr(turns, "_LONGEST_CLAIM_MS", PATIENCE * 1000)
    slow, quick, overtook = connect(), connect(), []
    won = [take(slow, ["hot"], lambda: overtook.append(take(quick, ["hot"]))) for _ in range(3)]
    assert (won, overtook) == ([False, False, True], [True, True, False])
    assert take(quick, ["hot"])


def test_a_turn_that_is_never_used_lapses(connect):
    gone, other = connect(), connect()
    for _ in range(2):
        assert not take(gone, ["hot"], lambda: take(other, ["hot"]))
    eventually(lambda: take(other, ["hot"]))


def test_the_clock_is_read_with_the_data(store):
    before = time.time_ns() // 1000
    read(store, "c")
    assert before <= store.now <= time.time_ns() // 1000


def test_the_last_writer_says_when_a_conversation_expires(connect):
    brief, patient, keeping = connect(retain=0.001), connect(retain=1e30), connect()
    for name, writers in {"a": [brief, keeping], "b": [brief, patient], "c": [keeping]}.items():
        for writer in writers:
            append(writer, name, b"x")
    brief.commit([change("count", b"x", kind=Kind.COUNT)], True)
    append(keeping, "gone", b"x")
    append(brief, "gone", b"x")
    assert eventually(lambda: patient.expired(0)) == [("shop", "gone")]
    assert brief.expired(1 << 62) == []
    assert read(brief, "gone") == Page(None, b"", True)
    for order in (Order.ID, Order.LATEST):
        assert sorted(head.id for head in listed(brief, order)) == ["a", "b", "c"]
    assert read(brief, "count", kind=Kind.COUNT).facts == b"x"


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("uses", [20, 0], ids=["uses it", "only closes it"])
def test_a_forked_child_leaves_its_parents_connection_alone(store, uses):
    append(store, "parent", b"p")
    if not (child := os.fork()):
        try:
            for _ in range(uses):
                append(store, "child", b"c")
            store.close()
            os._exit(0)
        finally:
            os._exit(1)
    append(store, "parent", *[b"p"] * 20)
    assert os.waitpid(child, 0)[1] == 0
    assert [read(store, name).facts for name in ("parent", "child")] == [b"p" * 21, b"c" * uses]


def test_first_starts_may_come_at_once(shared_url):
    together = threading.Barrier(6, timeout=PATIENCE)

    def start(number):
        together.wait()
        with closing(open_store(shared_url)) as store:
            append(store, str(number), b"x")
            return len(listed(store, Order.ID))

    with ThreadPoolExecutor(6) as pool:
        assert max(pool.map(start, range(6))) == 6
