"""The core gives back what it takes: Python objects, and the buffers that it owns."""

import gc
import sys
import tracemalloc
from contextlib import suppress

from tests.support.leaks import steady_growth
from toollatch import Call, Latch, LatchError, Outcome
from toollatch.core._core import Admit, Fingerprinter, History, Query, Record
from toollatch.manifest import load

TOOLS = load("""
unlisted: allow
tools:
  - name: sign_in
    undoneBy: sign_out
    validFor: 1h
    rerun: disabled
    rerunAfter: sign_out
    rerunWindow: 1h
  - {name: sign_out, event: true}
  - {name: read, prerequisites: [sign_in], undoneBy: [{tool: write, same: [id]}]}
  - name: write
    prerequisites: [{tool: read, same: [id]}]
    rerun: allowedWithDifferentParameters
    blockedBy: [{tool: lock, same: [id]}]
    needsApproval: true
  - {name: lock, maxRuns: 3, rerunWindow: 1h, requiredBeforeFinish: true}
""").rules
OTHER_TOOLS = load([{"name": "read", "rerun": "allowedWithDifferentParameters"}]).rules
LAPS, ROUNDS = 4, 20


def converse(latch, name):
    """Every kind of request, answer and error."""
    chat = latch.conversation(name)
    for i in range(2):
        arguments = f'{{"id": {i}, "more": {{"text": "\\n{name}", "big": 1e30}}}}'
        for tool in ["write", "sign_in", "read", "write", "lock", f"unlisted {name}", "sign_out"]:
            calls = [Call(tool, arguments, i % 2 == 0), Call(tool, arguments), Call(tool, "[")]
            chat.admit_all(calls, dry_run=True)
            chat.admit_all(calls, request_id=f"{name} {tool}")
            for verdict in filter(None, chat.admit_all(calls, request_id=f"{name} {tool}")):
                chat.record(verdict.run, Outcome.UNKNOWN)
                chat.record(verdict.run)
                with suppress(LatchError):
                    chat.record(verdict.run, Outcome.FAILED)
        chat.record(Call("write", "{"), request_id=name)
        chat.query(explain=True)
        chat.query()
    latch.batch([Record("default", name, "no such run", 1), Query("no such toolset", name)])
    for rules in (OTHER_TOOLS, TOOLS):
        latch.register(rules)
        chat.query()
    chat.reset("read")
    chat.history()
    chat.reset_all()
    chat.delete()


# SQLite's store holds its latest writes in memory, up to a bound of its own.
NOT_THE_CORES = [tracemalloc.Filter(False, "*/store/sqlite/*")]


def growth(work):
    """The bytes that stay allocated for each round."""
    tracemalloc.start()
    try:
        sizes = []
        for lap in range(LAPS):
            for i in range(ROUNDS):
                work(f"round {lap} {i:02}")
            gc.collect()
            snapshot = tracemalloc.take_snapshot().filter_traces(NOT_THE_CORES)
            sizes.append(sum(trace.size for trace in snapshot.traces))
            del snapshot
    finally:
        tracemalloc.stop()
    return steady_growth(sizes) / ROUNDS


def test_the_measure_sees_the_cores_own_buffers():
    chat = Latch(TOOLS, state="memory").conversation("kept")
    assert growth(lambda name: [chat.record(Call("read", {"id": name})) for _ in range(9)]) > 200


def test_a_deleted_conversation_leaves_nothing():
    latch = Latch(TOOLS, state="memory")
    assert growth(lambda name: converse(latch, "chat")) < 16


def test_only_the_latest_deletions_stay_in_memory(monkeypatch):
    monkeypatch.setattr("toollatch.store.memory.MOST_DELETIONS", 3)
    latch = Latch(TOOLS, state="memory")
    for number in range(5):
        latch.conversation(str(number)).record(Call("sign_in"))
        latch.conversation(str(number)).delete()
    known = [number for number in range(5) if latch._engine.deleted_at("", str(number))]
    assert (known, len(latch._engine.cache)) == ([2, 3, 4], 0)


def test_an_evicted_conversation_leaves_nothing(tmp_path):
    def work(name):
        for _ in range(2):  # the second time, it is loaded
            latch.batch([Record("", name, Call("read", {"id": name}), 1, name), Query("", name)])

    with Latch(TOOLS, state=tmp_path / "state.db", memory_limit=0) as latch:
        assert growth(work) < 16


def test_a_dropped_latch_leaves_nothing():
    def work(name):
        chat = Latch(TOOLS, state="memory").conversation(name)
        chat.record(Call("read", {"id": name}))
        chat.query(explain=True)

    assert growth(work) < 16


def test_queries_dry_runs_and_endless_refusals_leave_nothing():
    latch = Latch(TOOLS, state="memory")
    old = latch.conversation("old")
    old.record(Call("sign_in"))

    def work(name):
        for chat in (latch.conversation(name), old):
            chat.query()
            assert chat.admit("lock", {"id": name}, request_id=name, dry_run=True)
            assert chat.admit("anything", dry_run=True)
        assert not old.admit("write", {"id": name}, request_id=name)

    assert growth(work) < 16


def test_reading_arguments_leaves_nothing():
    def work(name):
        for text in [
            f'{{"a": [1e300, "\\n{name}", {{"a": 0.1}}]}}',
            '{"a": [{"b": "\\n',
            "[]",
        ]:
            Fingerprinter().read(text)

    assert growth(work) < 16


def test_the_callers_objects_are_let_go():
    latch = Latch(TOOLS, state="memory")
    texts = [text.upper().lower() for text in ["chat", "lock", '{"id": 1}', "request"]]
    name, tool, arguments, request_id = texts

    def work():
        call = Call(tool, arguments)
        for _ in range(5):
            latch.batch([Admit("", name, [call, call], request_id), Query("", name, True)])
            latch.batch([Record("", name, call, 1, request_id), Record("", name, request_id, 1)])
            History("", name)
        latch.conversation(name).delete()

    work()
    gc.collect()
    before = [*map(sys.getrefcount, texts)]
    for _ in range(10):
        work()
    gc.collect()
    assert [*map(sys.getrefcount, texts)] == before
