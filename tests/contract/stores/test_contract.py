"""What the journal may expect of any store."""

import random

import pytest

from tests.contract.stores.driver import append, change, listed, read
from toollatch.errors import InvalidArgument
from toollatch.store import open_store
from toollatch.store.base import Change, Cursor, Kind, Order, Page, Scan, ScanHit, StoredToolset


@pytest.fixture(params=["sqlite", "redis", "postgres"])
def reopen(request, state_of):
    """Each call closes the store that the last one gave, and opens it again."""
    state, opened = state_of(request.param), []

    def reopen():
        if opened:
            opened.pop().close()
        opened.append(open_store(state))
        return opened[0]

    yield reopen
    opened.pop().close()


def test_an_unknown_conversation_is_empty(reopen):
    assert read(reopen(), "nobody") == Page(None, b"", True)


def test_facts_come_back_in_order(reopen):
    position = append(reopen(), "c", b"one", b"\0\xff", b"three")
    assert read(reopen(), "c") == Page(position, b"one\0\xffthree", True)


def test_erasing_removes_only_what_came_before(reopen):
    store = reopen()
    gone, renewed = append(store, "gone", b"a", b"b"), append(store, "renewed", b"c")
    append(store, "kept", b"d")
    erasures = [change("gone", b"", gone, erase=True), change("renewed", b"e", renewed, erase=True)]
    assert store.commit(erasures, True)[0] is None
    store = reopen()
    assert [read(store, name).facts for name in ("gone", "renewed", "kept")] == [b"", b"e", b"d"]


def test_names_that_look_alike_stay_apart(reopen):
    names = [("a:b", "c"), ("a", "b:c"), ("a", "1"), ("a", "01"), ("a", "x"), ("a", "X")]
    names += [("a", "x\0y"), ("a", "x\0z"), ("é", "'; --"), ("e\u0301", "'; --"), ("{a}", '*"\\')]
    names += [("a\0b", "😀"), ("a}", "😀" * 128), ("😀" * 128, "😀" * 128)]
    changes = [Change(*name, None, None, False, repr(name).encode(), 1) for name in names]
    store = reopen()
    store.commit(changes, True)
    for opened in (lambda: store, reopen):
        _, pages = opened().read({}, [Cursor(*name, None) for name in names])
        assert [page.facts for page in pages] == [sent.facts for sent in changes]


def test_only_changed_toolsets_are_sent(reopen):
    store = reopen()
    for name, revision in [("same", "r1"), ("changed", "r1"), ("changed", "r2"), ("new", "r3")]:
        store.save_toolset(name, StoredToolset(revision, revision.encode()))
    known = {"same": "r1", "changed": "r1", "new": None, "gone": "r1", "never": None}
    expected = {
        "changed": StoredToolset("r2", b"r2"),
        "new": StoredToolset("r3", b"r3"),
        "gone": None,
    }
    assert store.read(known, []) == (expected, [])
    assert reopen().read(known, []) == (expected, [])
    assert sorted(reopen().toolset_names()) == ["changed", "new", "same"]


def test_a_long_history_takes_several_rounds_and_a_short_one_does_not_wait(reopen):
    store = reopen()
    parts = [b"%0300d" % number for number in range(1100)]
    append(store, "long", *parts)
    append(store, "short", b"s")
    store = reopen()
    _, [long, short] = store.read({}, [Cursor("shop", name, None) for name in ("long", "short")])
    assert (long, short.facts) == (None, b"s")
    assert read(store, "long").facts == b"".join(parts)


def test_a_history_that_is_replaced_while_it_is_read_is_not_mixed_with_the_old(reopen):
    store = reopen()
    position = append(store, "c", *[bytes(300)] * 1100)
    assert store.read({}, [Cursor("shop", "c", None)]) == ({}, [None])
    store.commit([change("c", b"new", position, erase=True)], False)
    assert read(store, "c").facts == b"new"


@pytest.mark.parametrize("size", [1, 9, 1023, 1025, 16384])
def test_groups_of_any_size(reopen, size):
    store = reopen()
    names = [str(number) for number in range(size)]
    positions = store.commit([change(name, name.encode()) for name in names], True)
    store = reopen()
    _, pages = store.read({}, [Cursor("shop", name, None) for name in names])
    assert pages == [
        Page(*page, True) for page in zip(positions, map(str.encode, names), strict=True)
    ]


def test_random_work_agrees_with_a_dict(reopen):
    chance, store, expected = random.Random(1), reopen(), {}
    for _ in range(400):
        names = [str(number) for number in chance.sample(range(40), chance.randint(1, 4))]
        _, pages = store.read({}, [Cursor("shop", name, None) for name in names])
        changes = []
        for name, page in zip(names, pages, strict=True):
            assert page.facts == expected.get(name, b"")
            erase = chance.random() < 0.15
            facts = chance.randbytes(chance.randint(0 if erase else 1, 3))
            expected[name] = (b"" if erase else page.facts) + facts
            changes.append(change(name, facts, page.position, erase=erase))
        store.commit(changes, False)
        if chance.random() < 0.1:
            store = reopen()


def test_subjects_of_one_name_and_another_kind_stay_apart(reopen):
    store = reopen()
    store.commit([change("c", kind.name.encode(), time=kind + 1, kind=kind) for kind in Kind], True)
    store = reopen()
    assert [read(store, "c", kind=kind).facts for kind in Kind] == [k.name.encode() for k in Kind]
    assert [listed(store, Order.ID, kind=k) for k in Kind] == [[ScanHit("c", k + 1)] for k in Kind]
    assert listed(store, Order.LATEST) == [ScanHit("c", 1)]


@pytest.mark.parametrize("limit", [1, 7, 1000])
def test_scans_agree_with_a_dict(reopen, limit):
    chance, store, now, expected = random.Random(limit), reopen(), 1_800_000_000_000_000, {}
    letters = ["a", "B", "\0", "é", "\uffff", "😀", "*", "%"]
    names = letters + [one + other for one in letters for other in letters]
    store.commit([Change("shops", "a", None, None, False, b"other", now, open_since=1)], False)
    for _ in range(30):
        now += chance.randint(0, 1)  # so that many share a time
        changes = []
        for name in chance.sample(names, 5):
            facts, since = chance.choice([b"", b"x", b"x", b"x"]), chance.choice([0, 5, now])
            held = read(store, name).position
            changes.append(change(name, facts, held, erase=not facts, time=now, open_since=since))
            expected[name] = changes[-1]
        store.commit(changes, False)
    kept = sorted((each for each in expected.values() if each.facts), key=lambda c: c.id.encode())
    heads = [ScanHit(each.id, each.time) for each in kept]

    for prefix in ("", "a", "\0", "\uffff", "😀", "*", "aa", "none"):
        matching = [head for head in heads if head.id.startswith(prefix)]
        assert listed(store, Order.ID, limit, prefix=prefix) == matching
    latest = listed(store, Order.LATEST, limit)
    assert sorted(latest, key=lambda head: head.id.encode()) == heads
    assert [head.time for head in latest] == sorted((head.time for head in heads), reverse=True)
    opened = [expected[head.id] for head in listed(store, Order.OPEN, limit)]
    assert sorted(each.id for each in opened) == sorted(c.id for c in kept if c.open_since)
    assert opened == sorted(opened, key=lambda each: each.open_since)


@pytest.mark.parametrize("order", Order)
@pytest.mark.parametrize("token", ["nonsense", "é", "\0", "kgGSoWHP__________8="])
def test_a_bad_page_token_is_refused(reopen, order, token):
    with pytest.raises(InvalidArgument):
        reopen().scan(Scan("shop", order, 10, token))
