"""The operators' methods, from request to reply, on every store."""

import shutil
from pathlib import Path

import pytest

from tests.support.spoil import spoil_subject
from toollatch import (
    Call,
    DataLoss,
    FailedPrecondition,
    InvalidArgument,
    Latch,
    NotFound,
    Outcome,
    Reason,
)
from toollatch.operators import search, summary
from toollatch.operators.steps import Pace
from toollatch.store.base import Kind
from toollatch.store.sqlite.upkeep import salvage
from toollatch.v1 import operator_pb2 as pb
from toollatch_sidecar.transport import blocking

TOOLS = [
    {"name": "look", "show": ["order"], "limits": {"few": {"max": 500}}},
    {"name": "pay", "show": ["order", "amount"], "prerequisites": ["look"]},
    {
        "name": "money",
        "covers": ["pay"],
        "limits": {
            "daily": {"max": 100, "sum": "args.amount", "per": ["args.user"], "scope": "toolset"},
            "once": {"max": 1, "per": ["args.order"], "scope": "toolset"},
        },
    },
]
DAILY = {"limit": "money.daily", "per": ["u1"]}


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    """So that a busy machine cuts no page short."""
    monkeypatch.setattr(Pace, "spent", False)


def ask(latch, method, **fields):
    request = getattr(pb, f"{method}Request")(**fields).SerializeToString()
    reply = blocking.answer(latch._engine, f"/toollatch.v1.OperatorService/{method}", request)
    return getattr(pb, f"{method}Response").FromString(reply)


def every(latch, method, items="entries", page_size=50, token="", **fields):
    found = []
    while True:
        page = ask(latch, method, page_size=page_size, page_token=token, **fields)
        assert len(getattr(page, items)) <= page_size
        found += getattr(page, items)
        if not (token := page.next_page_token):
            return found


def pay(latch, id, order, amount=10, user="u1", outcome=Outcome.SUCCEEDED):
    chat = latch.conversation(id)
    chat.record(Call("look", {"order": order}))
    verdict = chat.admit("pay", {"order": order, "amount": amount, "user": user})
    if verdict and outcome:
        chat.record(verdict.run, outcome)
    return verdict


def kinds(entries):
    return [(entry.conversation, entry.WhichOneof("kind")) for entry in entries]


def test_conversations_are_listed_latest_first_or_by_prefix(start, clock):
    latch = start(TOOLS)
    for order, id in enumerate(["b-2", "a", "b-1", "gone"]):
        clock.now += 1
        pay(latch, id, order, outcome=Outcome.UNKNOWN if id == "a" else Outcome.SUCCEEDED)
        latch.conversation(id).admit("nothing")
    latch.conversation("gone").delete()
    latch = start()
    listed = every(latch, "ListConversations", "conversations", 2)
    assert [(c.id, c.runs, c.doubtful, c.refusals, c.deleted) for c in listed] == [
        ("b-1", 2, 0, 1, False),
        ("a", 2, 1, 1, False),
        ("b-2", 2, 0, 1, False),
    ]
    assert listed[0].changed.seconds == clock.now - 1
    by_prefix = every(latch, "ListConversations", "conversations", 1, prefix="b-")
    assert [c.id for c in by_prefix] == ["b-1", "b-2"]


def test_a_deleted_conversation_is_found_by_its_whole_id_for_30_days(start, clock):
    latch, then = start(TOOLS), clock.now
    pay(latch, "gone", 1)
    latch.conversation("gone").delete()
    clock.now += 30 * 86400 - 1
    latch = start()
    [listed] = every(latch, "ListConversations", "conversations", prefix="gone")
    assert (listed.id, listed.deleted, listed.changed.seconds) == ("gone", True, then)
    assert every(latch, "ListConversations", "conversations", prefix="gon") == []
    pay(latch, "gone", 2)
    record = every(latch, "Export", page_size=1, filter={"conversation": "gone"})
    assert kinds(record) == [("gone", "delete"), ("gone", "run"), ("gone", "run")]
    assert record[0].time.seconds == then
    clock.now += 1
    assert len(every(latch, "Export", filter={"conversation": "gone"})) == 2


def test_runs_are_found_by_each_filter(start, clock):
    latch, began = start(TOOLS), int(clock.now)
    pay(latch, "lost", "A=1", outcome=None)
    clock.now += 3600
    pay(latch, "done", 7, amount=19.9)
    clock.now += 1
    pay(latch, "busy", ["x", "y"], outcome=None)
    latch.conversation("lost").fork("copy")
    latch = start()

    def found(**wanted):
        entries = every(latch, "Search", filter={"selection": pb.SELECTION_RUNS, **wanted})
        return sorted(entry.conversation for entry in entries)

    assert found(outcome=Outcome.UNKNOWN) == ["lost"]
    assert found(pending=True) == ["busy"]
    assert found(outcome=Outcome.SUCCEEDED, tool="money") == ["done"]
    assert found(shown=["amount=19.90", "7"]) == ["done"]
    assert found(shown=["amount=7"]) == found(shown=["u1"]) == []
    assert found(shown=["A=1"], conversation="lost") == ["lost", "lost"]
    assert found(shown=["order=y"], tool="pay") == ["busy"]
    assert found(since={"seconds": began + 3600}, until={"seconds": began + 3601}) == ["done"] * 2
    assert found(since={"seconds": began + 600}, until={"seconds": began + 1000}) == [
        "copy",
        "lost",
    ]


@pytest.mark.parametrize("method", ["Search", "Export"])
def test_pages_of_any_size_add_up_to_the_same(start, clock, method, monkeypatch):
    latch = start(TOOLS)
    for number in range(20):
        clock.now += 1
        calls = [Call("look", {"order": n}) for n in range(230 if number == 9 else number % 3)]
        latch.conversation(f"c{number}").admit_all([*calls, Call("nothing")])
    whole = every(latch, method, page_size=1000)
    assert len(whole) == 230 + 19 + 20
    assert every(latch, method, page_size=7) == whole
    monkeypatch.setattr(Pace, "spent", True)
    refusals = every(latch, method, page_size=3, filter={"reason": Reason.UNKNOWN_TOOL})
    assert refusals == [entry for entry in whole if entry.HasField("refusal")]
    monkeypatch.setattr(search, "_MOST_BYTES", 20_000)
    assert len(ask(latch, method, page_size=1000, filter={"conversation": "c9"}).entries) < 200
    assert every(latch, method, page_size=1000) == whole


def test_an_export_has_every_change_though_agents_write_meanwhile(start, clock):
    latch = start(TOOLS)
    for order, id in enumerate("abc"):
        pay(latch, id, order)
        ask(latch, "Free", count=DAILY, by="support", note=f"goodwill {order}")
    latch.conversation("a").reset("look", by="support", note="again")
    latch.conversation("b").delete()
    latch.conversation("c").fork("d")
    ask(latch, "Free", count={"limit": "look.few", "conversation": "c"}, note="more")
    latch = start()
    first = ask(latch, "Export", page_size=2)
    clock.now += 1
    latch.conversation("c").admit("nothing")
    entries = [*first.entries, *every(latch, "Export", page_size=2, token=first.next_page_token)]
    assert kinds(entries) == [
        *[("a", "run"), ("a", "run"), ("a", "reset")],
        *[("c", "run"), ("c", "run"), ("c", "free"), ("c", "refusal")],
        *[("d", "run"), ("d", "run"), ("d", "fork")],
        *[("", "free")] * 3,
    ]
    freed = entries[-1].free
    assert (freed.limit, freed.amount, freed.by) == ("money.daily", "10", "support")
    assert [entry.free.note for entry in entries[-3:]] == [f"goodwill {n}" for n in range(3)]


@pytest.mark.parametrize("wanted", [{"tool": "pay"}, {"shown": ["amount=10"]}])
def test_a_search_has_each_run_once_though_agents_write_meanwhile(start, clock, wanted):
    latch = start(TOOLS)
    for order, id in enumerate("abcdef"):
        clock.now += 1
        pay(latch, id, order)
    first = ask(latch, "Search", page_size=1, filter=wanted)
    for id in "fb":  # one that it has given, and one that it has yet to reach
        clock.now += 1
        latch.conversation(id).record(Call("look"))
    rest = every(latch, "Search", page_size=1, token=first.next_page_token, filter=wanted)
    assert sorted(entry.conversation for entry in [*first.entries, *rest]) == list("abcdef")


@pytest.mark.parametrize("state", ["memory", "sqlite"], indirect=True)
def test_a_long_search_repeats_no_conversation_that_is_written_to(start, clock):
    latch, ids = start(TOOLS), [f"c{number}" for number in range(300)]
    for id in ids:
        clock.now += 1
        latch.conversation(id).admit("nothing")
    first = ask(latch, "Search", page_size=250)
    for id in "c60", "c10":
        latch.conversation(id).record(Call("look"))
    rest = every(latch, "Search", token=first.next_page_token)
    refused = [entry.conversation for entry in [*first.entries, *rest] if entry.refusal.tool]
    assert sorted(refused) == sorted(ids)


def test_a_doubtful_run_is_not_listed_again_when_an_earlier_one_is_settled(start, clock):
    latch, runs = start(TOOLS), []
    for id in "abca":
        clock.now += 1
        runs.append(latch.conversation(id).record(Call("look"), Outcome.UNKNOWN).run)
    wanted = {"filter": {"outcome": Outcome.UNKNOWN}}
    first = ask(latch, "Search", page_size=2, **wanted)
    ask(latch, "Settle", conversation="a", run=runs[0], outcome=Outcome.FAILED, note="x")
    rest = every(latch, "Search", token=first.next_page_token, **wanted)
    assert [entry.conversation for entry in [*first.entries, *rest]] == list("aabc")


def test_a_limits_refusal_has_its_groups_and_figures(start):
    latch = start(TOOLS)
    pay(latch, "a", 1, 80)
    assert "80" not in pay(latch, "a", 2, 20.5).message
    latch.conversation("b").admit_all([Call("pay", {"order": 3, "amount": 1, "user": "u1"})] * 25)
    latch = start()
    found = every(latch, "Search", filter={"tool": "money", "selection": "SELECTION_BROKEN_RULES"})
    assert sorted(entry.refusal.unrecorded for entry in found) == [0] * 20 + [5]
    assert ask(latch, "Summarize").refusals == 26
    [excess] = [entry.refusal.excess for entry in found if entry.refusal.HasField("excess")]
    assert (excess.used, excess.amount, excess.max) == ("80", "20.5", "100")
    assert excess.count == ask(latch, "Usage", count=DAILY).counts[0].id


@pytest.mark.parametrize("state", ["sqlite"], indirect=True)
def test_show_names_values_of_the_context_and_no_others_are_stored(start):
    cap = {"max": "context.cap", "sum": "args.n", "scope": "toolset"}
    listing = {"properties": {"context.user": {}}}
    latch = start(
        [
            {"name": "pay", "show": ["context.user.id", "context.cap"], "limits": {"cap": cap}},
            {"name": "gift", "limits": {"cap": cap}, "show": ["context.cap.x", "context.none"]},
            {"name": "old", "show": ["context.user", "context.n"]},
            {"name": "typed", "show": ["context.user", "context.cap"], "inputSchema": listing},
        ]
    )
    chat = latch.conversation("c", context={"user": {"id": "ada"}, "cap": 7777})
    chat.admit_all([Call(tool, {"n": n}) for tool in ("pay", "gift") for n in (7000, 800)])
    chat.admit("pay", "[")
    chat.admit_all([Call(tool, {"context.user": 1, "context.n": 2}) for tool in ("old", "typed")])
    calls = [getattr(entry, entry.WhichOneof("kind")) for entry in every(start(), "Export")]
    both = {"context.user.id": '"ada"', "context.cap": "7777"}
    assert [{one.name: one.value for one in call.shown} for call in calls] == [
        *(both, both, {}, {}, both),
        {"context.user": '{"id":"ada"}', "context.n": "2"},
        {"context.user": "1", "context.cap": "7777"},
    ]
    assert calls[3].excess.used == "7000" and "7777" not in str(calls[3])
    maxima = {use.limit: use.known_max for use in ask(start(), "Usage").counts}
    assert maxima == {"pay.cap": "7777", "gift.cap": ""}
    assert [use.limit for use in ask(start(), "Summarize").budgets] == ["pay.cap"]


@pytest.mark.parametrize("count", [DAILY, {"limit": "look.few", "conversation": "c"}])
def test_a_free_is_refused_once_the_count_is_not_as_it_was_seen(start, clock, count):
    def free(use, by):
        seen = {"seen": use.used, "not_freed_since": use.last_free.time}
        return ask(start(), "Free", count=count, by=by, note="goodwill", **seen).freed.used

    def use_one(order):
        clock.now += 1
        pay(start(TOOLS), "c", order, 1)
        return ask(start(), "Usage", count=count).counts[0]

    first, second = use_one(1), use_one(2)
    with pytest.raises(FailedPrecondition, match="has changed"):
        free(first, "desk 1")
    assert free(second, "desk 1") == "2"
    third = use_one(3)
    assert (third.used, third.last_free.free.by) == (first.used, "desk 1")
    with pytest.raises(FailedPrecondition, match="by 'desk 1', with the note 'goodwill'"):
        free(first, "desk 2")
    assert free(third, "desk 2") == "1"


def test_a_settlement_says_when_its_note_is_not_recorded(start):
    latch = start(TOOLS)
    reported = pay(latch, "c", 1).run
    doubtful = pay(latch, "c", 2, outcome=Outcome.UNKNOWN).run

    def warnings(run, by):
        settled = {"conversation": "c", "run": run, "by": by, "note": " on the statement\n"}
        return ask(latch, "Settle", outcome=Outcome.SUCCEEDED, **settled).warnings

    assert warnings(doubtful, "desk 1") == warnings(doubtful, "desk 1") == []
    told = "already settled as succeeded by 'desk 1', with the note ' on the statement"
    assert told in warnings(doubtful, "desk 2")[0]
    with pytest.raises(FailedPrecondition, match=told):
        ask(latch, "Settle", conversation="c", run=doubtful, outcome=Outcome.FAILED, note="no")
    assert warnings(reported, "desk 1") == [
        "your note was not recorded: the agent had already reported this outcome"
    ]


def test_doubtful_runs_of_one_conversation_come_in_pages(start):
    latch = start(TOOLS)
    chat = latch.conversation("c")
    runs = [chat.record(Call("look"), Outcome(1 + number % 3)).run for number in range(15)]
    doubtful = every(latch, "Search", page_size=2, filter={"outcome": Outcome.UNKNOWN})
    assert [entry.run.id for entry in doubtful] == runs[2::3]


def test_counts_follow_a_settlement(start, clock):
    run = pay(start(TOOLS), "c", 1, amount=0.3, outcome=None).run
    clock.now += 3600
    latch = start()
    assert ask(latch, "Usage", count=DAILY).counts[0].used == "0.3"
    settled = {"conversation": "c", "run": run, "by": "support", "note": "not on the statement"}
    ask(latch, "Settle", outcome=Outcome.FAILED, **settled)
    latch = start()
    assert ask(latch, "Usage", count=DAILY).counts[0].used == "0"
    [entry] = every(latch, "Search", filter={"outcome": Outcome.FAILED})
    how = entry.run.resolution
    assert (how.settled, how.by, how.note) == (True, "support", "not on the statement")
    assert every(latch, "Search", filter={"outcome": Outcome.UNKNOWN}) == []
    with pytest.raises(FailedPrecondition):
        ask(latch, "Settle", outcome=Outcome.SUCCEEDED, **settled)


def test_a_count_is_freed_by_its_values_or_its_id(start):
    latch = start(TOOLS)
    pay(latch, "a", 1, 100)
    pay(latch, "b", 2, 60, user=7)
    assert pay(latch, "c", 3).reason == Reason.LIMIT_REACHED
    assert len(every(latch, "Usage", "counts", 1)) == 4
    daily = every(latch, "Usage", "counts", 1, count={"limit": "money.daily"})
    listed = {(use.example.conversation, use.used, use.max): use.id for use in daily}
    assert listed.keys() == {("a", "100", "100"), ("b", "60", "100")}
    [use] = ask(latch, "Usage", count={"limit": "money.daily", "per": ["7"]}).counts
    assert (use.id, use.used) == (listed["b", "60", "100"], "60")
    assert ask(latch, "Free", count={"limit": use.limit, "id": use.id}, note="x").freed == use
    assert ask(latch, "Free", count=DAILY, note="x").freed.used == "100"
    latch = start()
    assert every(latch, "Usage", "counts", count={"limit": "money.daily"}) == []
    assert pay(latch, "c", 3)


def test_the_summary_names_the_rules_that_refuse_and_the_budgets_near_their_ends(
    start, monkeypatch
):
    latch = start(TOOLS)
    pay(latch, "a", 1, 80)
    pay(latch, "b", 2, 74, user="u2")
    pay(latch, "c", 3, 100, user="u3")
    for order in (4, 5):
        pay(latch, "a", order, 30)
    latch.conversation("d").record(Call("pay", {"order": 6, "amount": 1, "user": "u4"}))
    found = ask(start(), "Summarize")
    assert (found.conversations, found.complete, found.runs) == (4, True, 9)
    assert [(rule.rule, rule.refusals, rule.violations) for rule in found.rules] == [
        ("money.daily", 2, 0),
        ("pay.prerequisites", 0, 1),
    ]
    budgets = [(use.used, use.example.conversation) for use in found.budgets]
    assert budgets == [("100", "c"), ("80", "a")]

    monkeypatch.setattr(summary, "_MOST_ENTRIES", 3)
    assert not ask(start(), "Summarize").complete


@pytest.mark.parametrize("state", ["memory"])
@pytest.mark.parametrize(
    ("method", "fields", "error", "says"),
    [
        ("Search", {"page_token": "nonsense"}, InvalidArgument, "page token"),
        ("Search", {"page_size": -1}, InvalidArgument, "negative"),
        ("Search", {"filter": {"outcome": 9}}, InvalidArgument, "does not exist"),
        ("Export", {"toolset": "other"}, NotFound, "no toolset"),
        ("ListConversations", {"toolset": "other"}, NotFound, "no toolset"),
        ("ListConversations", {"page_token": "é"}, InvalidArgument, "page token"),
        ("Settle", {"conversation": "c", "run": "r", "outcome": 1}, InvalidArgument, "note"),
        ("Settle", {"conversation": "c", "run": "r", "outcome": 1, "note": "x"}, NotFound, "run"),
        ("Usage", {"count": {"limit": "money.dayly"}}, NotFound, "money.daily"),
        ("Usage", {"count": {"limit": "look.few"}}, InvalidArgument, "its own counts"),
        ("Usage", {"count": {"per": ["u1"]}}, InvalidArgument, "name the limit"),
        ("Free", {"count": {"limit": "money.daily"}, "note": "x"}, InvalidArgument, "args.user"),
        ("Free", {"count": DAILY | {"conversation": "c"}, "note": "x"}, InvalidArgument, "share"),
        ("Free", {"count": {"limit": "money.once", "id": "limits"}, "note": "x"}, NotFound, "id"),
        ("Free", {"count": DAILY, "note": "x", "by": " "}, InvalidArgument, "only spaces"),
        ("Free", {"count": DAILY, "note": "x", "seen": "2,000"}, InvalidArgument, "decimal"),
        ("Free", {"count": DAILY, "note": "x" * 3000}, InvalidArgument, "at most 2048"),
    ],
)
def test_a_bad_request_says_what_is_wrong(start, method, fields, error, says):
    with pytest.raises(error, match=says):
        ask(start(TOOLS), method, **fields)


def test_damage_hides_nothing_else_and_a_free_mends_a_count(tmp_path):
    path = tmp_path / "state.db"
    with Latch(TOOLS, state=path) as latch:
        pay(latch, "a", 1)
        pay(latch, "b", 2)
        count = ask(latch, "Usage", count=DAILY).counts[0].id
    spoil_subject(path, "default", "a")
    spoil_subject(path, "default", count, Kind.COUNT)
    salvage(path)
    with Latch(TOOLS, state=path) as latch:
        listed = ask(latch, "ListConversations").conversations
        assert {c.id: bool(c.damage) for c in listed} == {"a": True, "b": False}
        page = ask(latch, "Export")
        assert kinds(page.entries) == [("b", "run")] * 2
        assert [damage.id for damage in page.damaged] == ["a", count]
        assert [use.id for use in ask(latch, "Usage").counts if use.damage] == [count]
        with pytest.raises(DataLoss):
            pay(latch, "b", 3)
        assert ask(latch, "Free", count=DAILY, note="salvaged").freed.damage
        assert pay(latch, "b", 3)
        assert ask(latch, "Export").entries[-1].free.note == "salvaged"


def test_what_format_1_stored_is_listed(tmp_path):
    path = shutil.copy(Path(__file__).parents[1] / "stores/format-1.db", tmp_path)
    with Latch(state=path) as latch:
        [toolset, *_] = ask(latch, "ListToolsets").toolsets
        listed = every(latch, "ListConversations", "conversations", toolset=toolset)
        runs = [run for c in listed for run in latch.conversation(c.id, toolset).history()]
        entries = every(latch, "Export", toolset=toolset, filter={"selection": "SELECTION_RUNS"})
        assert runs and sorted(e.run.id for e in entries) == sorted(run.id for run in runs)
        doubtful = every(latch, "Search", toolset=toolset, filter={"outcome": Outcome.UNKNOWN})
        unknown = {run.id for run in runs if run.outcome == Outcome.UNKNOWN}
        assert unknown and {entry.run.id for entry in doubtful} == unknown


def test_an_export_from_memory_has_each_of_many_conversations_once():
    ids = [f"c{number}" for number in range(20_000)]
    with Latch(TOOLS, state="memory") as latch:
        for id in ids:
            latch.conversation(id).admit("nothing")
        first = ask(latch, "Export", page_size=1000)  # it leaves what it read ahead
        assert first.next_page_token
        latch.conversation("c10900+").admit("nothing")
        exported = every(latch, "Export", page_size=1000)
        assert [entry.conversation for entry in exported] == sorted([*ids, "c10900+"])
