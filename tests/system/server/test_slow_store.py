"""A store that hangs holds up only what needs it."""

import asyncio
import threading
from functools import partial

import pytest
import uvloop

from tests.support.sidecar import PATIENCE, Sidecar, toollatch
from toollatch import ResourceExhausted
from toollatch.engine.engine import Engine
from toollatch.manifest import load
from toollatch.store import open_store
from toollatch.v1 import latch_pb2 as pb
from toollatch_sidecar.service._service import Service
from toollatch_sidecar.service.loop import PausableLoop
from toollatch_sidecar.transport._transport import method_table


def run(main):
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        loop = PausableLoop(runner.get_loop())
        loop.run(asyncio.wait_for(main(loop), PATIENCE))


def test_a_call_runs_on_the_loops_thread_and_loses_the_loop_if_it_hangs():
    async def main(loop):
        release, ended = threading.Event(), asyncio.get_running_loop().create_future()

        def hang():
            release.wait(PATIENCE)
            return threading.current_thread()

        first = threading.current_thread()
        loop.pause_for(hang, ended.set_result)
        while threading.current_thread() is first:
            await asyncio.sleep(0.001)
        assert not ended.done()
        release.set()
        assert await ended is first

    run(main)


def test_an_error_in_the_loop_reaches_the_main_thread():
    async def main(loop):
        raise KeyError("lost")

    with pytest.raises(KeyError, match="lost"):
        run(main)


class HangingStore:
    """A real store, whose commits wait while `working` is clear."""

    def __init__(self, store):
        self._store = store
        self.working, self.hanging = threading.Event(), threading.Event()
        self.working.set()

    def __getattr__(self, name):
        return getattr(self._store, name)

    def commit(self, *arguments):
        if not self.working.is_set():
            self.hanging.set()
        self.working.wait(PATIENCE)
        return self._store.commit(*arguments)


def test_cached_queries_go_on_while_a_commit_hangs(tmp_path):
    store = HangingStore(open_store(tmp_path / "state.db"))
    engine = Engine(store)
    engine.register("", load("[{name: pay, rerun: disabled}]").rules)

    async def main(loop):
        service = Service(engine, loop=loop)
        methods = {path.split("/")[2]: method for path, method in method_table(service).items()}

        def pay(conversation):
            request = pb.AdmitRequest(conversation=conversation, calls=[pb.Call(tool="pay")])
            return methods["Admit"](request.SerializeToString())

        service.keep_up()
        await pay("paid")
        store.working.clear()
        first = pay("hangs")
        await asyncio.to_thread(store.hanging.wait, PATIENCE)
        second = pay("hangs")
        listing = methods["Query"](pb.QueryRequest(conversation="paid").SerializeToString())
        assert pb.QueryResponse.FromString(listing).available == []
        store.working.set()
        await service.close()
        replies = [pb.AdmitResponse.FromString(job.result()) for job in (first, second)]
        assert [reply.verdicts[0].allowed for reply in replies] == [True, False]

    try:
        run(main)
    finally:
        engine.close()


async def test_one_kind_of_blocking_call_cannot_starve_another():
    service, release = Service(Engine()), threading.Event()
    service.keep_up()
    search = partial(service.run_blocking, "operators", lambda engine: release.wait(PATIENCE), 0)
    searches = [search() for _ in range(1024)]
    with pytest.raises(ResourceExhausted):
        search()
    assert await service.run_blocking("Register", lambda engine: "registered", 0) == "registered"
    assert not any(each.done() for each in searches)
    release.set()
    await service.close()


def test_a_store_that_hangs_for_good_does_not_keep_the_sidecar_from_stopping(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys, time\n"
        "from toollatch.store.sqlite.store import SqliteStore\n"
        "from toollatch_sidecar import server\n"
        "server._STOP_WITHIN = 0.5\n"
        "SqliteStore.check = lambda self: print('hanging', file=sys.stderr) or time.sleep(3600)\n"
    )
    with Sidecar(state=tmp_path / "state.db", env={"PYTHONPATH": tmp_path}) as sidecar:
        sidecar.wait_for_log("hanging")
        assert toollatch("health", "--live", "--address", sidecar.address).returncode == 0
        assert sidecar.stop() == 3
    assert "Stopping without the store" in sidecar.log
