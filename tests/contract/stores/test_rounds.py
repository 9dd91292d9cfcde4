"""What may happen in the middle of a round, or to only a part of one."""

import os
from contextlib import closing

import pytest

from tests.support.spoil import spoil_subject, spoil_toolset
from toollatch import (
    Admit,
    Call,
    Conversation,
    DataLoss,
    FailedPrecondition,
    Latch,
    Query,
    Reason,
    Unavailable,
)
from toollatch.engine.engine import Engine
from toollatch.manifest import load
from toollatch.store import open_store
from toollatch.store.sqlite.store import SqliteStore

FREE = load([{"name": "pay"}]).rules
ONCE = load([{"name": "pay", "rerun": "disabled"}]).rules


class Interrupted:
    """A real store, with something done just before the next call of one of its methods."""

    def __init__(self, store):
        self._store = store
        self.before = {}

    def __getattr__(self, name):
        self.before.pop(name, lambda: None)()
        return getattr(self._store, name)


@pytest.fixture(params=["sqlite", "redis"])
def store(request, path):
    if request.param == "sqlite":
        return Interrupted(SqliteStore(path))
    return Interrupted(open_store(request.getfixturevalue("redis_server").url))


@pytest.fixture
def checked_as_it_is_read(monkeypatch):
    """As a large file is."""
    monkeypatch.setattr("toollatch.store.sqlite.file.AUDIT_BYTES", 0)


@pytest.mark.parametrize("step", ["read", "commit"])
def test_rules_that_reload_during_a_round_apply_after_it(store, step):
    with closing(Engine(store)) as journal:
        journal.register("", load([{"name": "pay", "maxRuns": 9}]).rules, pinned=True)
        chat = Conversation(journal.execute, "", "c")
        store.before[step] = lambda: journal.register("", ONCE, pinned=True)
        assert chat.admit("pay")
        assert chat.query().revision == ONCE.revision
        assert chat.admit("pay").reason == Reason.RUN_LIMIT


def test_a_request_from_inside_a_round_is_an_error_not_a_hang(store):
    def ask_again():
        with pytest.raises(FailedPrecondition, match="middle of another request"):
            chat.admit("pay")

    with closing(Engine(store)) as journal:
        journal.register("", FREE)
        chat = Conversation(journal.execute, "", "c")
        store.before["commit"] = ask_again
        assert chat.admit("pay")
        assert not store.before and len(chat.history()) == 1


def test_a_request_from_inside_a_decision_is_an_error_not_a_hang(monkeypatch):
    chat = Latch(FREE, state="memory").conversation("c")
    with monkeypatch.context() as patch, pytest.raises(FailedPrecondition):
        patch.setattr("toollatch.core.wording.unknown_tool", lambda tool: chat.query())
        chat.admit("no_such_tool")
    assert chat.admit("pay")


def test_a_damaged_toolset_fails_only_its_own_requests(path, checked_as_it_is_read):
    with Latch(FREE, state=path) as latch:
        latch.register(ONCE, "bad")
    spoil_toolset(path, "bad")
    with Latch(state=path) as latch:
        [verdict], error = latch.batch([Admit("", "c", [Call("pay")]), Query("bad", "c")])
        assert verdict.allowed and isinstance(error, DataLoss)
        with pytest.raises(DataLoss):
            latch.describe("bad")
        latch.register(ONCE, "bad")
        assert latch.conversation("c", "bad").admit("pay")


def test_a_damaged_conversation_of_an_unknown_toolset_is_left_alone(path, checked_as_it_is_read):
    with closing(Engine(SqliteStore(path))) as journal:
        journal.register("", FREE, pinned=True)
        Conversation(journal.execute, "", "c").admit("pay")
    spoil_subject(path, "default", "c")
    with Latch(state=path) as latch, pytest.raises(DataLoss):
        latch.conversation("c").delete()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_does_not_answer_from_its_copy_of_the_cache(path):
    with Latch(ONCE, state=path) as latch:
        chat = latch.conversation("c")
        assert "pay" in chat.query()
        if (child := os.fork()) == 0:
            try:
                chat.query()
            except Unavailable:
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0


def test_a_run_id_may_be_a_subclass_of_str():
    class RunId(str):
        pass

    chat = Latch(FREE, state="memory").conversation("c")
    run = chat.admit("pay").run
    assert chat.record(RunId(run)).run == run


def test_rules_registered_while_a_long_history_loads_decide_that_round(redis_server):
    store = Interrupted(open_store(redis_server.url))
    with Latch(FREE, state=redis_server.url) as other, closing(Engine(store)) as journal:
        other.conversation("c").admit_all([Call("pay")] * 1024)
        other.conversation("c").admit_all([Call("pay")] * 1024)

        def register_before_the_next_read():
            store.before["read"] = lambda: other.register(ONCE)

        store.before["read"] = register_before_the_next_read
        verdict = Conversation(journal.execute, "", "c").admit("pay")
        assert not store.before and verdict.reason == Reason.RUN_LIMIT
