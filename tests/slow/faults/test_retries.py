"""A write that gets no reply is retried with the same request_id, and happens once."""

from contextlib import suppress

import grpc
import pytest

from tests.support.sidecar import PATIENCE
from tests.system.faults.caller import fails_with, payment, serving
from tests.system.faults.relay import COMMIT, READ
from toollatch.v1 import latch_pb2 as pb

POINTS = {
    "before the read": (READ, False),
    "after the read": (READ, True),
    "before the commit": (COMMIT, False),
    "after the commit": (COMMIT, True),
}


def writes(caller, label):
    """An Admit and a Record of a call, each for a new conversation."""
    name = f"{caller.address} {label}"
    record = pb.RecordRequest(
        conversation=f"{name} record",
        call=pb.Call(tool="pay"),
        outcome=pb.OUTCOME_SUCCEEDED,
        request_id="retried",
    )
    return [(caller.Admit, payment(f"{name} admit", "retried")), (caller.Record, record)]


def assert_one_run(caller, request, reply):
    run = reply.verdicts[0].run if isinstance(reply, pb.AdmitResponse) else reply.run
    assert caller.runs(request.conversation) == [run]


@pytest.mark.parametrize("ending", ["cancel", "deadline", "lost by the store"])
def test_at_each_point_of_a_write(relay, ending):
    with serving(relay.url) as (_, callers):
        cases = [
            (c, point, *write) for c in callers for point in POINTS for write in writes(c, point)
        ]
        for caller, point, method, request in cases:
            operation, on_reply = POINTS[point]
            lose = ending == "lost by the store"
            with relay.trap(operation, request.conversation, on_reply=on_reply, lose=lose) as trap:
                if lose:
                    with fails_with("UNAVAILABLE"):
                        method(request, PATIENCE)
                elif ending == "cancel":
                    first = method.future(request)
                    trap.wait()
                    assert first.cancel()
                else:
                    timeout = 0.03
                    while not trap.sprung.is_set():  # on a busy machine it may not get that far
                        with fails_with("DEADLINE_EXCEEDED"):
                            method(request, timeout)
                        timeout *= 2
                retry = method.future(request, PATIENCE)  # while the first is still held
            assert_one_run(caller, request, retry.result())


def test_at_whatever_point_a_deadline_falls_on_sqlite(tmp_path):
    with serving(tmp_path / "state.db") as (_, callers):
        for caller in callers:
            for step in range(40):
                for method, request in writes(caller, step):
                    with suppress(grpc.RpcError):
                        method(request, step * 0.00005)
                    assert_one_run(caller, request, method(request, PATIENCE))
