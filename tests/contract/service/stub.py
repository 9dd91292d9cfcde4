"""The generated stub, with none of the clients' checks in front of it."""

import grpc
import pytest

from tests.support.sidecar import PATIENCE
from toollatch.v1 import latch_pb2 as pb
from toollatch.v1.latch_pb2_grpc import LatchServiceStub

INVALID = grpc.StatusCode.INVALID_ARGUMENT
NOT_FOUND = grpc.StatusCode.NOT_FOUND


class Stub:
    """`stub.Query(explain=True)` is a Query of this test's toolset and conversation."""

    def __init__(self, address, toolset):
        self.toolset = toolset
        self.channel = grpc.insecure_channel(address, [("grpc.max_receive_message_length", -1)])
        self._generated = LatchServiceStub(self.channel)

    def __getattr__(self, method):
        send = getattr(self._generated, method)
        return lambda **fields: send(self.request(method, **fields), PATIENCE)

    def request(self, method, **fields):
        kind = getattr(pb, f"{method}Request")
        names = {"toolset": self.toolset, "conversation": "chat"}
        known = kind.DESCRIPTOR.fields_by_name
        return kind(**{name: names[name] for name in names if name in known} | fields)

    def operation(self, method, **fields):
        return pb.Operation(**{method.lower(): self.request(method, **fields)})

    def send_bytes(self, method, request):
        return self.channel.unary_unary(f"/toollatch.v1.LatchService/{method}")(request, PATIENCE)

    def verdict(self, tool, arguments="", **fields):
        return self.Admit(calls=[pb.Call(tool=tool, arguments=arguments)], **fields).verdicts[0]


def status_of(call, /, *args, **fields):
    """The code and text that a call fails with."""
    with pytest.raises(grpc.RpcError) as caught:
        call(*args, **fields)
    return caught.value.code(), caught.value.details()
