"""A sidecar as a generated stub sees it: one attempt, and the status as it was sent."""

import json
import os
from contextlib import ExitStack, contextmanager

import grpc
import pytest

from tests.support.sidecar import PATIENCE, Sidecar, open_channel
from toollatch import Client
from toollatch.codec._http2 import library_missing
from toollatch.v1 import latch_pb2 as pb
from toollatch.v1.latch_pb2_grpc import LatchServiceStub

TOOLS = [
    {"name": "pay", "rerun": "allowedWithDifferentParameters"},
    {"name": "receipt", "prerequisites": [{"tool": "pay", "same": ["order"]}]},
]


def addresses(sidecar):
    """Both ports. Only outside CI may the fast lane be left out, for want of its library."""
    if library_missing() and not os.environ.get("CI"):
        return [sidecar.address]
    return [sidecar.address, sidecar.fast_address]


def payment(conversation, request_id="", **arguments):
    call = pb.Call(tool="pay", arguments=json.dumps(arguments))
    return pb.AdmitRequest(conversation=conversation, calls=[call], request_id=request_id)


class Caller(LatchServiceStub):
    def __init__(self, address, channel, client):
        super().__init__(channel)
        self.address, self.client = address, client

    def pay(self, conversation, request_id="", **arguments):
        [verdict] = self.Admit(payment(conversation, request_id, **arguments), PATIENCE).verdicts
        return verdict

    def runs(self, conversation):
        return [run.id for run in self.client.conversation(conversation).history()]

    def assert_retry_makes_one_run(self, conversation, request_id):
        verdict = self.pay(conversation, request_id)
        assert verdict.allowed
        assert self.runs(conversation) == [verdict.run]
        assert not self.pay(conversation).allowed
        return verdict


@contextmanager
def serving(state, *serve_args, env=None, tools=TOOLS):
    """A sidecar with `tools` registered, and a `Caller` on each of its ports."""
    with Sidecar(*serve_args, state=state, env=env) as sidecar, ExitStack() as opened:
        callers = [
            Caller(
                address,
                opened.enter_context(open_channel(address)),
                opened.enter_context(Client(address, timeout=PATIENCE)),
            )
            for address in addresses(sidecar)
        ]
        callers[0].client.register(tools)
        yield sidecar, callers


@contextmanager
def fails_with(status):
    with pytest.raises(grpc.RpcError) as raised:
        yield
    assert raised.value.code().name == status, raised.value.details()
