"""Toolset counts over time: as they grow old, and as races are lost."""

from contextlib import closing

import pytest

from toollatch import Admit, Call, Conversation, Latch, Outcome, Reason, Record
from toollatch.core._core import WithCounts
from toollatch.core.operations.usage import Freeing
from toollatch.engine.engine import Engine
from toollatch.operators import counts
from toollatch.store import open_store
from toollatch.store.base import LIMITS_ID, Cursor, Kind, Order, Scan
from toollatch.v1.operator_pb2 import CountKey

HOUR, DAY = 3600, 86400
BUDGET = {"max": 10, "sum": "args.n", "scope": "toolset"}


def rules(name="budget", tool="pay", **changes):
    return [{"name": tool, "limits": {name: BUDGET | changes}}]


def pay(latch, n, chat="c", outcome=Outcome.SUCCEEDED):
    verdict = latch.conversation(chat).admit("pay", {"n": n, "who": "a"})
    if verdict and outcome:
        latch.conversation(chat).record(verdict.run, outcome)
    return verdict


def test_a_count_outlives_reset_and_delete(start):
    latch = start(rules())
    assert pay(latch, 10)
    latch.conversation("c").reset_all()
    latch.conversation("c").delete()
    assert pay(start(), 1).reason == Reason.LIMIT_REACHED


def test_an_abandoned_run_leaves_the_window_after_its_lease(start, clock):
    assert pay(start(rules(window="1h")), 10, "crashed", outcome=None)
    clock.now += HOUR + 14 * 60
    assert not pay(start(), 1)
    clock.now += 60
    assert pay(start(), 10)


@pytest.mark.parametrize("window", [{}, {"window": "100s"}])
def test_old_entries_are_folded_and_no_decision_changes(start, clock, state, window):
    latch = start(rules(max=1000, **window))
    doubtful = pay(latch, 100, "doubt", Outcome.UNKNOWN)
    for _ in range(12):
        clock.now += 60
        admitted = latch.batch([Admit("", "c", [Call("pay", {"n": "0.1"})] * 100)])[0]
        latch.batch([Record("", "c", verdict.run, Outcome.SUCCEEDED) for verdict in admitted])
    latch = start()
    latch.conversation("doubt").record(doubtful.run, Outcome.FAILED)
    room = 980 if window else 880
    assert not pay(latch, f"{room}.01") and pay(latch, room)
    if state != "memory":
        id = latch._engine.limits("")[0].id
        latch.close()
        with closing(open_store(state)) as store:
            [page] = store.read({}, [Cursor("default", id, None, Kind.COUNT)])[1]
        assert page.facts.count(b'"0.1"') < 1000  # of 2,400


def test_an_empty_count_is_removed_in_the_end(start, clock):
    latch = start(rules(window="1d", per=["args.n"]))
    engine, limits = latch._engine, latch._engine.limits("")
    assert pay(latch, 1)
    clock.now += 32 * DAY
    assert pay(latch, 2)
    engine._upkeep.remove_empty_counts(engine.executor)
    scan = Scan("default", Order.ID, 10, prefix=limits[0].id, kind=Kind.COUNT)
    [left] = engine.scan(scan)[0]
    used = WithCounts("default", [left.id], lambda count: count.use(limits[0]))
    assert engine.execute(used) == [2]


class Overtaken:
    """A real store whose next commit comes just after somebody else's."""

    def __init__(self, store):
        self.store, self.first = store, None

    def __getattr__(self, name):
        if name == "commit" and (first := self.first):
            self.first = None
            first()
        return getattr(self.store, name)


@pytest.mark.parametrize("earlier", [None, Outcome.UNKNOWN])
@pytest.mark.parametrize("outcome, room", [(Outcome.FAILED, 6), (Outcome.SUCCEEDED, 3)])
def test_a_lost_race_leaves_nothing_in_the_cached_count(shared_url, earlier, outcome, room):
    store = Overtaken(open_store(shared_url))
    with Latch(rules(), state=shared_url) as other, closing(Engine(store)) as journal:
        chat = Conversation(journal.execute, "", "mine")
        store.first = lambda: pay(other, 2)
        run = chat.admit("pay", {"n": 3}).run
        if earlier:
            chat.record(run, earlier)
        store.first = lambda: pay(other, 2)
        chat.record(run, outcome)
        assert store.first is None
        assert not chat.admit("pay", {"n": room + 1}) and chat.admit("pay", {"n": room})


def test_a_yes_that_lost_its_race_is_decided_again(shared_url):
    store = Overtaken(open_store(shared_url))
    with Latch(rules(), state=shared_url) as other, closing(Engine(store)) as journal:
        store.first = lambda: pay(other, 6)
        [large], [small] = journal.execute_all(
            [Admit("", "a", [Call("pay", {"n": 8})]), Admit("", "b", [Call("pay", {"n": 4})])]
        )
        assert not large and small  # at first it was the other way round
        assert not Conversation(journal.execute, "", "a").history()


@pytest.mark.parametrize("theirs", [None, Outcome.UNKNOWN, Outcome.SUCCEEDED])
def test_a_race_for_one_run_id_leaves_the_winners_amount(shared_url, theirs):
    store = Overtaken(open_store(shared_url))
    with Latch(rules(), state=shared_url) as other, closing(Engine(store)) as journal:
        assert pay(other, 1)
        chat, read = Conversation(journal.execute, "", "c"), store.store.read

        def overtaken_between_the_reads(revisions, cursors):
            if cursors and cursors[0].kind == Kind.COUNT and cursors[0].id != LIMITS_ID:
                del store.read
                assert pay(other, 5, outcome=theirs)
            return read(revisions, cursors)

        store.read = overtaken_between_the_reads
        chat.record(chat.admit("pay", {"n": 3}).run, Outcome.FAILED)
        assert "read" not in vars(store)
        assert not chat.admit("pay", {"n": 5}) and chat.admit("pay", {"n": 4})


def test_empty_counts_make_way_when_memory_is_full(clock):
    limited = rules(window="1m", per=["args.n"], max=10**6)
    latch = Latch(limited, state="memory", clock=clock, retain="1h", memory_limit=200_000)
    for n in range(2000):
        clock.now += 120
        assert pay(latch, n + 1, f"chat {n}")


@pytest.mark.parametrize("scope", ["conversation", "toolset"])
def test_a_call_takes_from_the_count_of_each_form_and_a_free_empties_them_all(start, scope):
    limit = {"max": 2, "per": ["args.order"], "scope": scope}
    latch = start([{"name": "pay", "limits": {"few": limit}}])

    def allowed(*orders):
        calls = [Call("pay", {"order": order}) for order in orders]
        return list(map(bool, latch.conversation("c").admit_all(calls)))

    assert allowed("07", "07", 7, "007", 8) == [True, True, False, False, True]
    latch = start()
    key = CountKey(limit="pay.few", per=["7"], conversation="c" if scope == "conversation" else "")
    assert counts.free(latch._engine, "default", key, Freeing("", "")).used == 2
    assert allowed("07", "07", "07") == [True, True, False]


def test_a_reset_leaves_pending_runs_and_other_tools_in_their_counts(start):
    limit = {"limits": {"two": {"max": 2}}}
    chat = start([{"name": "a", **limit}, {"name": "b", **limit}]).conversation("c")
    for tool in "ab":
        chat.admit(tool), chat.record(Call(tool))
    chat.reset("a")
    assert list(map(bool, chat.admit_all(map(Call, "aab")))) == [True, False, False]


def test_a_null_in_the_context_names_no_count(start):
    limit = {"max": 1, "per": ["context.tenant", "args.coupon"], "scope": "toolset"}
    chat = start([{"name": "pay", "limits": {"once": limit}}]).conversation("c")
    verdict = chat.admit("pay", {"coupon": 1}, context={"tenant": None})
    assert (verdict.allowed, "`context.tenant` is null" in verdict.cause) == (False, True)
    assert chat.admit("pay", {"coupon": None}, context={"tenant": "acme"})
