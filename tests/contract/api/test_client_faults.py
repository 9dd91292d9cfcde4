"""Both clients, when requests and replies go astray."""

import socket
import threading
from contextlib import suppress

import grpc
import pytest

from tests.contract.api.relay import Hold, fail_with, lose_reply, lose_request, reply_with
from tests.support.sidecar import Sidecar, eventually
from toollatch import (
    Admit,
    Call,
    DataLoss,
    Internal,
    LatchError,
    Outcome,
    Record,
    ResourceExhausted,
    Unauthenticated,
    Unavailable,
)
from toollatch.errors import Unimplemented
from toollatch.v1 import latch_pb2 as pb


@pytest.fixture
def client(connect, relay, toolset):
    return connect(relay.address, toolset=toolset)


@pytest.fixture
def nobody():
    """An address that is ours, and refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


def test_lost_replies_leave_one_run(client, relay, direct):
    relay.next("Admit", lose_request, lose_reply, lose_reply)
    relay.next("Record", lose_reply, lose_request)
    with client.conversation("chat").call("pay") as guard:
        assert guard.verdict.replayed

    assert [run.outcome for run in direct.history()] == [Outcome.SUCCEEDED]
    assert len(relay.sent("Admit")) == 4
    assert len(set(relay.sent("Admit"))) == 1


def test_a_retried_record_or_batch_adds_nothing(client, relay, direct, toolset):
    relay.next("Record", lose_reply)
    relay.next("Batch", lose_reply)
    client.conversation("chat").record(Call("find"))
    admitted, _ = client.batch(
        [
            Admit(toolset, "chat", [Call("pay")]),
            Record(toolset, "chat", Call("sign_in"), Outcome.SUCCEEDED),
        ]
    )
    assert admitted[0].allowed
    assert [run.tool for run in direct.history()] == ["find", "pay", "sign_in"]


def test_an_outcome_outlasts_an_overload(client, relay, direct):
    relay.next("Record", *[fail_with(grpc.StatusCode.RESOURCE_EXHAUSTED)] * 2)
    with client.conversation("chat").call("pay"):
        pass
    assert [run.outcome for run in direct.history()] == [Outcome.SUCCEEDED]


def test_sending_one_request_object_twice_is_two_requests(client, toolset):
    admit = Admit(toolset, "chat", [Call("pay")])
    results = client.batch([admit, admit]) + client.batch([admit])
    assert [verdicts[0].allowed for verdicts in results] == [True, False, False]


@pytest.mark.parametrize(("method", "erase"), [("Reset", "reset_all"), ("Delete", "delete")])
def test_an_erasure_is_never_repeated(client, relay, direct, method, erase):
    def pay_before_the_reply_is_lost(forward, context):
        forward()
        direct.record(Call("pay"))
        lose_request(forward, context)

    relay.next(method, pay_before_the_reply_is_lost)
    with pytest.raises(Unavailable, match=relay.address):
        getattr(client.conversation("chat"), erase)()
    assert not direct.admit("pay")


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (grpc.StatusCode.RESOURCE_EXHAUSTED, ResourceExhausted),
        (grpc.StatusCode.UNAUTHENTICATED, Unauthenticated),
        (grpc.StatusCode.DATA_LOSS, DataLoss),
        (grpc.StatusCode.INTERNAL, Internal),
        (grpc.StatusCode.UNIMPLEMENTED, Unimplemented),
    ],
)
def test_other_errors_are_raised_at_once(client, relay, status, error):
    relay.next("Admit", fail_with(status))
    with pytest.raises(LatchError, match=f"{relay.address}: it went wrong") as caught:
        client.conversation("chat").admit("pay")
    assert type(caught.value) is error
    assert len(relay.sent("Admit")) == 1


@pytest.mark.parametrize("reply", [b"", b"\xff\xff"])
def test_a_reply_that_makes_no_sense_is_never_a_yes(client, relay, toolset, reply):
    relay.next("Admit", reply_with(reply))
    relay.next("Batch", reply_with(reply))
    with pytest.raises(Internal, match=relay.address), client.conversation("chat").call("pay"):
        pytest.fail("it ran")
    with pytest.raises(Internal, match=relay.address):
        client.batch([Admit(toolset, "chat", [Call("pay")])])


def test_a_reason_from_a_newer_sidecar_is_still_a_refusal(client, relay):
    reply = pb.AdmitResponse(verdicts=[pb.Verdict(tool="pay", reason=99, message="No.")])
    relay.next("Admit", reply_with(reply.SerializeToString()))
    verdict = client.conversation("chat").admit("pay")
    assert (verdict.allowed, verdict.message) == (False, "No.")


def test_a_sidecar_that_hangs_meets_the_deadline(connect, relay, toolset):
    relay.next("Admit", hold := Hold("before"))
    chat = connect(relay.address, toolset=toolset, timeout=0.2).conversation("chat")
    with pytest.raises(Unavailable, match=relay.address):
        chat.admit("pay")
    hold.resume.set()


def test_a_delete_that_came_after_goaway_is_sent_again(connect, relay, toolset, direct):
    goaway = [bytes.fromhex("000008 07 00 00000000") + bytes(8)]  # no stream was taken

    def carry(source, target):
        with source, suppress(OSError):
            while data := source.recv(1 << 16):
                if goaway and toolset.encode() in data:
                    source.sendall(goaway.pop())
                else:
                    target.sendall(data)

    def accept():
        with suppress(OSError):
            while near := front.accept()[0]:
                far = socket.create_connection(relay.address.split(":"))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=carry, args=ends, daemon=True).start()

    direct.admit("pay")
    relay.next("Locate", *[reply_with(b"")] * 2)  # there is no lane
    with socket.create_server(("127.0.0.1", 0)) as front:
        threading.Thread(target=accept, daemon=True).start()
        address = f"127.0.0.1:{front.getsockname()[1]}"
        connect(address, toolset=toolset).conversation("chat").delete()
    assert (goaway, direct.history()) == ([], [])


def test_with_no_sidecar_nothing_runs(connect, nobody):
    client = connect(nobody, timeout=0.1)
    chat = client.conversation("chat")
    assert client.health() is False
    with pytest.raises(Unavailable, match=nobody), chat.call("pay"):
        pytest.fail("it ran")
    for attempt in (lambda: chat.filter(["pay"]), chat.delete, client.describe):
        with pytest.raises(Unavailable, match=nobody):
            attempt()


def test_an_outcome_that_cannot_be_delivered_still_counts(client, relay, direct, caplog):
    with client.conversation("chat").call("pay"):
        client.close()
    assert relay.address in caplog.text
    assert not direct.admit("pay")


def test_a_closed_client_says_so(client):
    chat = client.conversation("chat")
    assert client.health() is True
    client.close()
    with pytest.raises(Unavailable, match="closed"):
        chat.admit("pay")


def test_a_message_over_grpcs_default_cap_gets_through(connect, sidecar, toolset):
    client = connect(sidecar.address, toolset=toolset)
    client.register([{"name": "a", "description": "x" * (5 << 20)}])
    assert len(client.describe().tools[0].data) > 5 << 20


def test_calls_ride_out_a_restart(connect, tools, tmp_path):
    with Sidecar(state=tmp_path / "state.db") as sidecar:
        client = connect(sidecar.address)
        client.register(tools)
        chat, spare = client.conversation("chat"), client.conversation("spare")
        restart = threading.Thread(target=sidecar.start)
        deleting = threading.Thread(target=spare.delete)
        spare.record(Call("pay"))
        with chat.call("pay"):
            sidecar.kill()
            eventually(lambda: not client.health())
            deleting.start()
            restart.start()
        restart.join()
        deleting.join()
        assert [run.outcome for run in chat.history()] == [Outcome.SUCCEEDED]
        assert spare.history() == []
