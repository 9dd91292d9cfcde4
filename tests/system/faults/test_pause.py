"""A pause, under load, on sidecars that share a store."""

import itertools
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.sidecar import PATIENCE, Sidecar, eventually, open_channel
from tests.system.faults.caller import serving
from tests.system.faults.relay import COMMIT
from tests.system.server.helpers import scrape, write_rules
from toollatch import Client, Latch, Reason
from toollatch.v1 import latch_pb2 as pb
from toollatch.v1.latch_pb2_grpc import LatchServiceStub

TOOLS = [{"name": "pay"}, {"name": "look"}]
UNCONDITIONAL = """
from toollatch.engine.toolsets import Toolsets
Toolsets.conditions = lambda toolsets, names: ({}, [])
"""


def stored_runs(client):
    pages = [client.operate("Export", filter={"tool": "pay"}, page_size=1000)]
    while token := pages[-1].next_page_token:
        pages.append(
            client.operate("Export", filter={"tool": "pay"}, page_size=1000, page_token=token)
        )
    return sum(entry.HasField("run") for page in pages for entry in page.entries)


def test_nothing_is_admitted_once_a_pause_has_returned(shared_url):
    with (
        serving(shared_url, tools=TOOLS) as (_, first),
        serving(shared_url, tools=TOOLS) as (_, second),
        ThreadPoolExecutor(len(first + second)) as pool,
    ):
        callers, numbers = first + second, itertools.count()
        for heat in range(5):
            operator = callers[heat % len(callers)].client
            busy, paused = threading.Barrier(len(callers) + 1, timeout=PATIENCE), threading.Event()

            def pay(caller, busy=busy, paused=paused):
                assert caller.pay(str(next(numbers))).allowed
                busy.wait()
                while not paused.is_set():
                    caller.pay(str(next(numbers)))
                return caller.pay(str(next(numbers))).reason

            reasons = pool.map(pay, callers)
            try:
                busy.wait()
                operator.pause("pay", note="incident")
            finally:
                paused.set()
            runs = stored_runs(operator)
            assert set(reasons) == {pb.REASON_PAUSED}
            assert stored_runs(operator) == runs
            operator.resume("pay")


@pytest.mark.parametrize("protected", [True, False])
def test_a_yes_on_its_way_to_the_store_is_stopped_by_the_commits_condition(
    shared_url, relay, tmp_path, protected
):
    (tmp_path / "sitecustomize.py").write_text("" if protected else UNCONDITIONAL)
    with (
        serving(relay.url, env={"PYTHONPATH": tmp_path}, tools=TOOLS) as (_, [slow, *_]),
        Latch(state=shared_url) as operator,
        ThreadPoolExecutor() as pool,
    ):
        with relay.trap(COMMIT, "raced") as trap:
            overtaken = pool.submit(slow.pay, "raced")
            trap.wait()
            operator.pause("pay", note="incident")
        assert overtaken.result().allowed != protected
        assert len(slow.runs("raced")) == (not protected)


def test_a_files_toolset_stays_paused_through_a_reload_and_a_kill(state, tmp_path):
    rules = write_rules(tmp_path, "[{name: pay}]")
    sidecar = Sidecar(rules, "--metrics-listen", "127.0.0.1:0", state=state)
    with sidecar, Client(sidecar.address, timeout=PATIENCE) as client:
        client.pause("pay", note="incident", by="ann")
        assert scrape(sidecar)("toollatch_paused", toolset="default") == [1]
        rules.write_text("[{name: pay}, {name: look}]")
        sidecar.process.send_signal(signal.SIGHUP)
        eventually(lambda: list(client.conversation("c").query().available) == ["look"])
        sidecar.kill()
        with open_channel(sidecar.start().address) as channel:
            described = LatchServiceStub(channel).Describe(pb.DescribeRequest(), PATIENCE)
        assert [(one.name, one.by, one.note) for one in described.paused] == [
            ("pay", "ann", "incident")
        ]
        assert client.conversation("c").admit("pay").reason == Reason.PAUSED


def test_an_idle_sidecars_gauge_follows_a_resume(redis_url, tmp_path):
    with Latch(TOOLS, state=redis_url) as operator:
        operator.pause("pay", note="incident")
        rules = write_rules(tmp_path)
        with Sidecar(rules, "--metrics-listen", "127.0.0.1:0", state=redis_url) as sidecar:
            assert scrape(sidecar)("toollatch_paused") == [1]
            operator.resume("pay")
            eventually(lambda: scrape(sidecar)("toollatch_paused") == [])
