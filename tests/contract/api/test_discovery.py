"""A client moves to its sidecar's lane, and to nothing else that holds the lane's address."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import pytest

from tests.contract.api.relay import Relay, pass_on
from tests.support.sidecar import PATIENCE, Sidecar, open_channel
from toollatch import Call
from toollatch.codec.paths import LOCATE, PROVE
from toollatch.v1 import latch_pb2 as pb

TOKEN = "planted-0123456789abcdef"

NATIVE = pytest.mark.parametrize("connect", ["blocking-native", "async-native"], indirect=True)


def located(address, metadata=()):
    with open_channel(address) as channel:
        return pb.LocateResponse.FromString(channel.unary_unary(LOCATE)(b"", PATIENCE, metadata))


def with_lane_at(*addresses):
    """The sidecar's own answer to Locate as behind a port-forward: it leads elsewhere."""

    def fault(forward, context):
        answer = pb.LocateResponse.FromString(forward())
        answer.addresses[:] = addresses
        return answer.SerializeToString()

    return fault


@contextmanager
def stranger(prove):
    """A server that answers Prove as it likes. Gives its address, and all that it was sent."""
    seen = []

    class Handler(grpc.GenericRpcHandler):
        def service(self, details):
            seen.append((details.method, dict(details.invocation_metadata).get("authorization")))
            return grpc.unary_unary_rpc_method_handler(lambda request, context: prove(request))

    server = grpc.server(ThreadPoolExecutor(2), handlers=[Handler()])
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        yield address, seen
    finally:
        server.stop(None).wait()


@NATIVE
def test_it_leaves_the_main_address_for_the_lane(connect, relay, direct):
    relay.next("Locate", pass_on)
    assert connect(relay.address, toolset=direct.toolset).conversation("chat").admit("pay")
    assert [method for method, _ in relay.requests] == ["Locate"]
    assert not direct.admit("pay")


@NATIVE
def test_it_takes_the_first_address_that_is_the_lane(connect, relay, direct, sidecar, tmp_path):
    relay.next("Locate", with_lane_at(f"unix:{tmp_path}/none", "?", sidecar.fast_address))
    assert connect(relay.address, toolset=direct.toolset).conversation("chat").admit("pay")
    assert not relay.sent("Admit")


@pytest.mark.parametrize("answer", ["nothing", "an echo", "nonsense", "what the main address says"])
@NATIVE
def test_a_stranger_gets_neither_a_token_nor_a_call(connect, relay, direct, sidecar, answer):
    def prove(request):
        proof = pb.ProveResponse(proof=located(sidecar.address).proof).SerializeToString()
        return {"nothing": b"", "an echo": request, "nonsense": b"\xff"}.get(answer, proof)

    with stranger(prove) as (address, seen):
        relay.next("Locate", with_lane_at(address))
        client = connect(relay.address, toolset=direct.toolset, token=TOKEN)
        assert client.conversation("chat").admit("pay")
    assert seen == [(PROVE, None)]
    assert len(relay.sent("Admit")) == 1


def test_the_main_address_answers_no_challenge(sidecar):
    with open_channel(sidecar.address) as channel, pytest.raises(grpc.RpcError) as caught:
        channel.unary_unary(PROVE)(b"", PATIENCE)
    assert caught.value.code() is grpc.StatusCode.UNIMPLEMENTED


@NATIVE
def test_another_sidecars_lane_is_not_taken_at_a_reconnect(connect, tools):
    """After a restart the lane has the same address, but it is not the one that was named."""
    with Sidecar() as first, Sidecar() as other, Relay(other.address) as relay:
        relay.next("Locate", lambda *_: located(first.address).SerializeToString())
        client = connect(relay.address)
        client.register(tools)
        assert not relay.sent("Register")

        earlier = located(first.address).SerializeToString()
        relay.next("Locate", lambda *_: earlier)
        first.restart()
        client.register(tools)
        client.conversation("chat").record(Call("pay"))
        assert len(relay.sent("Record")) == 1


@NATIVE
def test_a_token_is_used_on_the_lane_and_a_proxy_that_adds_one_is_kept(connect, tools):
    bearer = (("authorization", f"Bearer {TOKEN}"),)
    with Sidecar(env={"TOOLLATCH_TOKEN": TOKEN}) as sidecar, Relay(sidecar.address) as relay:
        relay.next("Locate", *[lambda *_: located(sidecar.address, bearer).SerializeToString()] * 2)
        assert connect(relay.address, token=TOKEN).register(tools).revision
        assert not relay.sent("Register")
        assert connect(relay.address).health()
        assert len(relay.sent("Check")) == 1
