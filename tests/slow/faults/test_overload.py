"""Slow work is bounded, and does not hold up other conversations."""

import queue
from contextlib import ExitStack

import grpc
import pytest

from tests.support.sidecar import PATIENCE, open_channel
from tests.system.faults.caller import TOOLS, payment, serving
from tests.system.faults.relay import READ
from toollatch import Call, Latch, Outcome
from toollatch.core._core import Record
from toollatch.v1 import latch_pb2 as pb
from toollatch.v1.latch_pb2_grpc import LatchServiceStub


def was_refused(future):
    if future.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
        return True
    codes = {result.error.code for result in future.result().results}
    assert codes in ({0}, {grpc.StatusCode.RESOURCE_EXHAUSTED.value[0]})
    return codes != {0}


@pytest.mark.parametrize(
    ("batches", "operations", "padding"),
    [pytest.param(18, 1000, 0, id="operations"), pytest.param(19, 1, 4 << 20, id="bytes")],
)
def test_work_waiting_on_a_slow_store_is_bounded(relay, batches, operations, padding):
    with serving(relay.url) as (_, callers), ExitStack() as opened:
        for caller in callers:
            ended, names = queue.SimpleQueue(), {}
            with relay.trap(READ, "stuck") as trap:
                stuck = caller.Query.future(pb.QueryRequest(conversation="stuck"))
                trap.wait()
                for batch in range(batches):
                    name = f"{caller.address} {batch}"
                    admits = [
                        pb.Operation(admit=payment(name, order=order, note="x" * padding))
                        for order in range(operations)
                    ]
                    # A connection each, or flow control would hold them back first.
                    stub = LatchServiceStub(opened.enter_context(open_channel(caller.address)))
                    future = stub.Batch.future(pb.BatchRequest(operations=admits))
                    future.add_done_callback(ended.put)
                    names[future] = name
                assert was_refused(ended.get(timeout=PATIENCE))
            stuck.result()
            refused = [name for future, name in names.items() if was_refused(future)]
            assert len(refused) < batches // 2
            assert not any(caller.runs(name) for name in refused)
            assert caller.pay(refused[0]).allowed


def test_a_large_manifest_does_not_hold_up_payments(tmp_path):
    tools = "".join(f"- {{name: t{n + 1}, prerequisites: [t{n}]}}\n" for n in range(9_999))
    manifest = pb.RegisterRequest(toolset="large", manifest=f"- name: t0\n{tools}")
    with serving(tmp_path / "state.db") as (_, callers):
        for caller in callers:
            registering = caller.Register.future(manifest)
            answered_first = 0
            while not registering.done():
                assert caller.pay(caller.address, order=answered_first).allowed
                answered_first += 1
            assert registering.result().revision
            assert answered_first > 5


def test_loading_a_long_history_does_not_hold_up_a_short_one(state):
    with Latch(TOOLS, state=state) as latch:
        records = [Record("", "long", Call("pay", {"a": 1, "b": 2}), Outcome.SUCCEEDED)] * 500
        for _ in range(200):
            latch.batch(records)
    with serving(state, "--memory-limit", "0") as (_, callers):
        for caller in callers:
            overtaken = []
            while not any(overtaken):  # a busy machine may start the second request too late
                assert len(overtaken) < 5
                loading = caller.Query.future(pb.QueryRequest(conversation="long"))
                for _ in range(3):
                    caller.Query(pb.QueryRequest(conversation="short"), PATIENCE)
                overtaken.append(not loading.done())
                assert "receipt" in loading.result().available
