"""History that a format stored must mean the same for ever, fingerprints included.

If this fails, users' files would be misread: bring the format back, or give it a new version and
a way to read this one. A new version's file is made by
`python -m tests.contract.stores.test_format PATH`.
"""

import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from copy import deepcopy
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.contract.stores.dumps import load_postgres, load_redis
from toollatch import Call, Latch, Outcome, Reason
from toollatch.core._core import Inspect, Settle, WithCounts, count_id
from toollatch.core.history import notes
from toollatch.errors import DataLoss, FailedPrecondition
from toollatch.store.base import Order, Scan
from toollatch.store.sqlite import upkeep

THEN = 1_800_000_000
TOOLS = [
    {"name": "sign_in", "rerun": "disabled", "validFor": "1h"},
    {"name": "read", "prerequisites": ["sign_in"]},
    {"name": "pay", "rerun": "allowedWithDifferentParameters"},
    {"name": "refund", "prerequisites": [{"tool": "read", "same": {"id": "order"}}]},
    {"name": "mail", "rerun": "disabled"},
]
# As it was paid, the same in other words, and a different payment.
PAYMENTS = [
    ("{}", "null", '{"a": null}'),
    ('{"a": 3, "b": true}', '{"b":true,"a":3.0}', '{"a": 3, "b": 1}'),
    ('{"a": 9007199254740993}', '{"a":9007199254740993}', '{"a": 9007199254740992}'),
    (f'{{"a": {10**40}}}', f'{{"a":{10**40}}}', f'{{"a": {10**40 + 1}}}'),
    ('{"a": -0.1}', '{"a": -1e-1}', '{"a": 0.1}'),
    ('{"é": "😀"}', r'{"\u00e9": "\ud83d\ude00"}', r'{"e\u0301": "😀"}'),
    ('{"a": [1, {"x": null, "y": false}]}', '{"a":[1,{"y":false,"x":null}]}', '{"a": [1, {}]}'),
    (f'{{"a": "{"long" * 500}"}}', f'{{"a":"{"long" * 500}"}}', f'{{"a": "{"long" * 499}"}}'),
]
# Since format 2.
VALUE_TOOLS = [
    {
        "name": "order",
        "keep": {"total": {"key": "args.id", "value": "result.total"}, "lost": "result.missing"},
    },
    {
        "name": "refund",
        "require": ["args.amount <= kept.total(args.id)"],
        "needsApproval": "args.amount > 5",
        "rerun": "allowedWithDifferentParameters",
        "keepResult": True,
        "show": ["id"],
        "limits": {"few": {"max": 4}},
    },
    {
        "name": "money",
        "covers": ["refund"],
        "when": "args.amount > 0",
        "failsWhen": "result == 'declined'",
        "limits": {
            "daily": {
                "max": 10,
                "sum": "args.amount",
                "per": ["context.user"],
                "window": "1d",
                "scope": "toolset",
            }
        },
    },
    {"name": "peek", "require": ["kept.lost() == null"]},
]
ANN, BOB = {"user": "ann"}, {"user": "bob"}


def write(target):
    """A copy of a state in use, with its mark. Its second half is not yet in the index."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "state.db")
        with Latch(TOOLS, state=path, toolset="shop", clock=lambda: THEN) as latch:
            chat = latch.conversation("café")
            for call in (Call("sign_in"), Call("read", {"order": 7}), Call("mail")):
                chat.record(call, request_id=call.tool)
            chat.reset("mail")
            for paid, _, _ in PAYMENTS:
                chat.record(chat.admit("pay", paid).run)
            write_values(latch)
        with Latch(state=path, toolset="shop", clock=lambda: THEN) as latch:
            chat = latch.conversation("café")
            for outcome in (Outcome.FAILED, Outcome.UNKNOWN):
                chat.record(chat.admit("pay", {"ends": outcome.name}).run, outcome)
            chat.admit("pay", {"ends": "later"}, request_id="retried")
            with closing(sqlite3.connect(path)) as database:
                database.execute("VACUUM INTO ?", (target,))
            shutil.copy(f"{path}-mark", f"{target}-mark")


def write_values(latch):
    latch.register(VALUE_TOOLS, "bank")
    chat = latch.conversation("c", "bank", context=ANN)
    chat.record(Call("order", {"id": 7}), result={"total": 8})
    assert not chat.admit("refund", {"id": 7, "amount": 9})
    approved = chat.admit("refund", {"id": 7, "amount": 6}, approved=True, approver="eve")
    chat.record(approved.run, result="refunded")
    chat.record(chat.admit("refund", {"id": 7, "amount": 4}).run, result="declined")
    doubtful = chat.admit("refund", {"id": 7, "amount": 0.5}).run
    chat.record(doubtful, Outcome.UNKNOWN)
    latch._engine.execute(Settle("bank", "c", doubtful, Outcome.SUCCEEDED, "olga", "it went out"))
    chat.fork("copy").reset("refund", by="olga")
    gone = latch.conversation("gone", "bank", context=BOB)
    gone.record(Call("refund", {"id": 1, "amount": 10}), result="refunded")
    [daily] = (limit for limit in latch._engine.limits("bank") if limit.shared)
    bobs = count_id(daily, ["bob"])
    freed = notes.Freed(bobs, "money.daily", 10, "olga")
    latch._engine.execute(WithCounts("bank", [bobs], lambda count: count.free(freed)))
    gone.record(Call("refund", {"id": 2, "amount": 7}), result="refunded")
    gone.delete()


def copy_of(version, path):
    for stored in Path(__file__).parent.glob(f"format-{version}.db*"):
        shutil.copy(stored, f"{path}{stored.suffix.removeprefix('.db')}")
    return path


@pytest.fixture
def now():
    return [THEN + 60]


@pytest.fixture
def left_by(state_of, now, monkeypatch):
    """Gives a state with what a release left in that store."""
    clock = SimpleNamespace(time_ns=lambda: now[0] * 10**9)
    monkeypatch.setattr("toollatch.store.deletions.time", clock)

    def left_by(store, version):
        state = state_of(store)
        if store == "postgres":
            return load_postgres(state)
        return load_redis(state, version) if store == "redis" else copy_of(version, state)

    return left_by


@pytest.fixture(params=["sqlite-1", "sqlite-2", "redis-1", "redis-2", "postgres-2"])
def chat(request, left_by, now):
    state = left_by(*request.param.split("-"))
    with Latch(state=state, toolset="shop", clock=lambda: now[0]) as latch:
        yield latch.conversation("café")


@pytest.fixture(params=["sqlite", "redis", "postgres"])
def bank_state(request, left_by):
    return left_by(request.param, 2)


@pytest.fixture
def bank(bank_state, now):
    with Latch(state=bank_state, toolset="bank", clock=lambda: now[0]) as latch:
        yield latch


def test_a_stored_payment_is_still_refused(chat):
    for _, same, different in PAYMENTS:
        assert chat.admit("pay", same).reason == Reason.SAME_PARAMETERS, same
        assert chat.admit("pay", different), different


def test_stored_runs_keep_their_states_and_request_ids(chat):
    history = chat.history()
    assert [run.tool for run in history] == ["sign_in", "read", "mail", *["pay"] * 11]
    assert [run.outcome for run in history[-3:]] == [Outcome.FAILED, Outcome.UNKNOWN, None]
    assert [run.tool for run in history if run.reset] == ["mail"]
    assert chat.admit("pay", {"ends": "later"}, request_id="retried").run == history[-1].id
    assert chat.record(Call("sign_in"), request_id="sign_in").run == history[0].id


def test_stored_rules_arguments_and_times_still_apply(chat, now):
    assert [chat.admit("refund", {"id": order}).allowed for order in (7, 8)] == [True, False]
    assert chat.query().available == ("read", "pay", "refund", "mail")
    now[0] = THEN + 3601
    assert "read" not in chat.query()


def refund(bank, name, context, amount, order=7):
    arguments = {"id": order, "amount": amount}
    return bank.conversation(name, context=context).admit("refund", arguments, approved=True)


def test_kept_values_and_results_still_apply(bank):
    assert refund(bank, "c", {"user": "new"}, 6).result == "refunded"
    assert [refund(bank, "c", ANN, amount).rule for amount in (1, 2)] == ["", "refund.few"]
    assert refund(bank, "copy", {"user": "new"}, 9).rule == "refund.require[0]"
    assert refund(bank, "copy", {"user": "new"}, 8)
    assert bank.conversation("c").admit("peek").reason == Reason.CONDITION_FAILED


def test_stored_counts_still_apply(bank, now):
    bank.conversation("new").record(Call("order", {"id": 7}), result={"total": 8})
    for context, left in [(ANN, 3.5), (BOB, 3)]:
        assert refund(bank, "new", context, left + 0.1).rule == "money.daily"
        assert refund(bank, "new", context, left)
    now[0] = THEN + 86_401
    assert refund(bank, "new", ANN, 6.5)


def test_the_operators_record_still_reads(bank):
    record = bank._engine.execute(Inspect("bank", "c")).entries
    refusal, approved, settled = record[1].what, record[2], record[4]
    assert (refusal.rule, refusal.shown) == ("refund.require[0]", {"id": 7})
    assert (approved.approver, approved.groups) == ("eve", ("money",))
    assert (settled.revised.what.by, settled.revised.what.note) == ("olga", "it went out")
    events = [entry.what for entry in bank._engine.execute(Inspect("bank", "copy")).entries[-2:]]
    assert (events[0].parent, events[1]) == ("c", notes.Cleared(("refund",), "olga"))


def test_a_tombstone_becomes_a_deletion_with_no_id(bank):
    assert [head.id for head in bank._engine.scan(Scan("bank", Order.ID, 9))[0]] == ["c", "copy"]
    assert bank._engine.deleted_at("bank", "gone") == THEN * 10**6


def test_the_counts_follow_rules_that_are_spelt_otherwise(bank_state, now):
    tools = deepcopy(VALUE_TOOLS)
    tools[2]["limits"]["daily"] |= {"sum": "( args.amount )", "per": ["context . user"]}
    with Latch(tools, state=bank_state, toolset="bank", clock=lambda: now[0]) as bank:
        assert refund(bank, "c", ANN, 3.6).rule == "money.daily"
        assert [refund(bank, "c", ANN, amount).rule for amount in (1, 2)] == ["", "refund.few"]
        tools[1]["limits"]["few"]["per"] = ["args.id"]
        with pytest.raises(FailedPrecondition, match=r"'refund\.few' may have live counts"):
            bank.register(tools)


def test_registered_rules_hand_their_runs_to_a_limit_as_they_are_upgraded(bank_state, now):
    tools = [{"name": "sign_in", "limits": {"once": {"max": 1}}}, *TOOLS[1:]]
    with Latch(tools, state=bank_state, toolset="shop", clock=lambda: now[0]) as shop:
        assert shop.conversation("café").admit("sign_in").reason == Reason.LIMIT_REACHED


def test_a_file_says_its_format_once_it_has_been_opened(path):
    assert upkeep.verify(copy_of(2, path)).format == 2
    Latch(state=path).close()
    assert upkeep.verify(path).format == 3
    assert b"gone" not in path.read_bytes()


def test_the_mark_still_tells_whose_writes_were_lost(path):
    with closing(sqlite3.connect(copy_of(2, path))) as database, database:
        database.execute("DELETE FROM log WHERE id = (SELECT max(id) FROM log)")
    with pytest.raises(DataLoss):
        upkeep.verify(path)
    assert ("conversation", "shop", "café") in upkeep.salvage(path).inventory.refused


if __name__ == "__main__":
    write(sys.argv[1])
