"""A workload on a sidecar: set up, put under load, and removed."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import grpc
from google.protobuf.message import DecodeError

from bench.load import sockets
from bench.load.generator import Generator
from bench.load.grpc_link import GrpcLink
from bench.load.script import CONVERSATION_BLANK, LoadError, Script, Templates, WrongAnswer
from bench.load.workload import REPEATED_ARGUMENTS, REQUEST_ID, SEND, Workload
from toollatch.v1 import latch_pb2 as pb

_CONVERSATIONS_A_BATCH = 80  # at 12 runs each, under the limit of 1,024 operations
_PATIENCE = 60  # seconds


def script(workload: Workload) -> Script:
    toolset, conversation = workload.toolset, workload.conversation_template

    def admit(arguments: str) -> bytes:
        return pb.AdmitRequest(
            toolset=toolset,
            conversation=conversation,
            calls=[pb.Call(tool=SEND, arguments=arguments)],
            request_id=REQUEST_ID,
        ).SerializeToString()

    def check_query(history: int, answer: bytes) -> None:
        with _decoding():
            workload.check_listing(history, list(pb.QueryResponse.FromString(answer).available))

    def check_repeat(answer: bytes) -> None:
        with _decoding():
            verdicts = pb.AdmitResponse.FromString(answer).verdicts
        if [(v.allowed, v.reason) for v in verdicts] != [(False, pb.REASON_SAME_PARAMETERS)]:
            raise WrongAnswer(f"a repeated call was not refused as one: {answer!r}")

    templates = Templates(
        query=pb.QueryRequest(toolset=toolset, conversation=conversation).SerializeToString(),
        admit=admit(workload.arguments_template),
        repeat=admit(REPEATED_ARGUMENTS),
        record=pb.RecordRequest(
            toolset=toolset, conversation=conversation, outcome=pb.OUTCOME_SUCCEEDED
        ).SerializeToString(),
        delete=pb.DeleteRequest(toolset=toolset, conversation=conversation).SerializeToString(),
    )
    return workload.script(templates, check_query, check_repeat)


def link(address: str, token: str | None = None) -> GrpcLink:
    connected = sockets.connect(address)
    if token and not sockets.is_local(connected):
        connected.close()
        raise LoadError("this tool has no TLS, so it sends a token only to its own machine")
    return GrpcLink(connected, token)


def register(workload: Workload, address: str, token: str | None = None) -> None:
    link(address, token).close(deadline=0)  # for its checks of the address
    request = pb.RegisterRequest(toolset=workload.toolset, manifest=workload.manifest)
    with _channel(address) as channel:
        _call(channel, "Register", request.SerializeToString(), token)


def create_conversations(workload: Workload, address: str, token: str | None = None) -> None:
    # Messages concatenate, so each history is encoded once.
    histories = [_encode_history(workload, runs) for runs in workload.histories]
    blank = CONVERSATION_BLANK.encode()
    numbers = range(workload.conversations)
    with _channel(address) as channel:
        for first in numbers[::_CONVERSATIONS_A_BATCH]:
            batch = b"".join(
                histories[number % len(histories)].replace(blank, b"%08x" % number)
                for number in numbers[first : first + _CONVERSATIONS_A_BATCH]
            )
            for result in pb.BatchResponse.FromString(
                _call(channel, "Batch", batch, token)
            ).results:
                if result.HasField("error"):
                    raise LoadError(f"Record failed: {result.error.message}")


def delete_conversations(workload: Workload, address: str, token: str | None = None) -> None:
    with closing(Generator(script(workload), [link(address, token)], depth=64)) as generator:
        generator.delete_conversations()


def _encode_history(workload: Workload, runs: list[tuple[str, str]]) -> bytes:
    batch = pb.BatchRequest()
    for tool, arguments in runs:
        record = pb.RecordRequest(
            toolset=workload.toolset,
            conversation=workload.conversation_template,
            call=pb.Call(tool=tool, arguments=arguments),
            outcome=pb.OUTCOME_SUCCEEDED,
        )
        batch.operations.add(record=record)
    return batch.SerializeToString()


def _channel(address: str) -> grpc.Channel:
    return grpc.insecure_channel(address, options=[("grpc.enable_http_proxy", 0)])


def _call(channel: grpc.Channel, method: str, request: bytes, token: str | None) -> bytes:
    metadata = (("authorization", f"Bearer {token}"),) if token else ()
    call: grpc.UnaryUnaryMultiCallable[bytes, bytes]
    call = channel.unary_unary(f"/toollatch.v1.LatchService/{method}")
    try:
        return call(request, timeout=_PATIENCE, metadata=metadata)
    except grpc.RpcError as error:
        raise LoadError(f"{method} failed with {error.code().name}: {error.details()}") from None


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except DecodeError:
        raise WrongAnswer("an answer was not the message that the contract names") from None
