"""Each operation as an exchange of bytes, which either client can send, and send again."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Final

import msgspec
from google.protobuf.message import Message

from toollatch.api.interface import Operation, Registration, load_manifest
from toollatch.bounds import MAX_REQUEST_BYTES
from toollatch.codec import messages
from toollatch.core.listing import Listing
from toollatch.core.requests import Admit, Delete, History, Query, Record, Request, Reset
from toollatch.errors import InvalidArgument
from toollatch.rules import Rules
from toollatch.v1 import latch_pb2 as pb

_SERVICE: Final = pb.DESCRIPTOR.services_by_name["LatchService"]
PATHS: Final = {
    **{method.name: f"/{_SERVICE.full_name}/{method.name}" for method in _SERVICE.methods},
    "Check": "/grpc.health.v1.Health/Check",
}


class Exchange(msgspec.Struct, frozen=True):
    method: str
    request: bytes  # with its request ids, so that every attempt is the same request
    read: Callable[[bytes], Any]
    retried: bool = True
    waits_for_connection: bool = False
    waits_for_room: bool = False  # tried again when the sidecar is overloaded, too


def execute(request: "Request[Any]") -> Exchange:
    if isinstance(request, Query):
        return Exchange("Query", messages.query_request(request).SerializeToString(), _listing)
    if isinstance(request, Admit):
        return Exchange(
            "Admit",
            _encoded(messages.admit_request(request)),
            lambda reply: messages.verdicts_of(pb.AdmitResponse.FromString(reply), request),
        )
    if isinstance(request, Record):
        return Exchange(
            "Record",
            _encoded(messages.record_request(request)),
            lambda reply: messages.recorded_of(pb.RecordResponse.FromString(reply)),
            waits_for_room=True,  # the tool has run, and this is the only word of it
        )
    if isinstance(request, History):
        return Exchange(
            "History",
            _encoded(messages.history_request(request)),
            lambda reply: messages.page_of(pb.HistoryResponse.FromString(reply)),
        )
    if isinstance(request, Reset):
        return _erasure("Reset", messages.reset_request(request))
    assert isinstance(request, Delete)
    return _erasure("Delete", messages.delete_request(request))


def batch(requests: list[Operation]) -> Exchange:
    return Exchange(
        "Batch",
        _encoded(messages.batch_request(requests)),
        lambda reply: messages.results_of(pb.BatchResponse.FromString(reply), requests),
    )


def register(tools: Any, toolset: str) -> Exchange:
    """Validates here, so that callables stay behind and errors are those of a `Latch`."""
    from toollatch.manifest import as_document

    manifest = load_manifest(tools)
    text = msgspec.json.encode(as_document(manifest.rules)).decode()
    return Exchange(
        "Register",
        _encoded(pb.RegisterRequest(toolset=toolset, manifest=text)),
        lambda reply: Registration(
            pb.RegisterResponse.FromString(reply).revision, manifest.warnings
        ),
    )


def describe(toolset: str) -> Exchange:
    return Exchange("Describe", _encoded(pb.DescribeRequest(toolset=toolset)), _rules)


def fork(toolset: str, conversation: str, new_conversation: str) -> Exchange:
    message = pb.ForkRequest(
        toolset=toolset, conversation=conversation, new_conversation=new_conversation
    )
    return _erasure("Fork", message)


def health() -> Exchange:
    return Exchange("Check", b"", _serving, retried=False)


def _erasure(method: str, message: Message) -> Exchange:
    """Sent once: a second attempt could erase a run that was made after the first."""
    return Exchange(
        method, _encoded(message), lambda reply: None, retried=False, waits_for_connection=True
    )


def _encoded(message: Message) -> bytes:
    encoded = message.SerializeToString()
    if len(encoded) > MAX_REQUEST_BYTES:
        raise InvalidArgument(
            f"the request is {len(encoded):,} bytes, over the limit of "
            f"{MAX_REQUEST_BYTES >> 20} MiB: send less at a time"
        )
    return encoded


@lru_cache(maxsize=32)
def _listing(reply: bytes) -> Listing:
    """Listings are immutable, and most replies repeat a recent one byte for byte."""
    return messages.listing_of(pb.QueryResponse.FromString(reply))


def _rules(reply: bytes) -> Rules:
    from toollatch.codec.typed import rules_of

    return rules_of(pb.DescribeResponse.FromString(reply))


def _serving(reply: bytes) -> bool:
    from grpc_health.v1.health_pb2 import HealthCheckResponse

    return bool(HealthCheckResponse.FromString(reply).status == HealthCheckResponse.SERVING)
