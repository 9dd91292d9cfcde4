"""Each operation as an exchange of bytes, which either client can send, and send again."""

import os
import threading
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any, Final

import msgspec

from toollatch.api.interface import Operation, Registration
from toollatch.api.operator import operator_request
from toollatch.bounds import MAX_REQUEST_BYTES
from toollatch.codec._codec import decode_answer, decode_results, encode_batch, encode_request
from toollatch.codec.paths import HEALTH_CHECK, LATCH, OPERATOR, SERVING
from toollatch.core._core import Admit, History, Query, Record, Request
from toollatch.core.kinds import Outcome
from toollatch.errors import InvalidArgument
from toollatch.rules import Rules
from toollatch.v1 import latch_pb2 as pb

_PATHS: Final = {
    method.name: f"{LATCH}{method.name}".encode()
    for method in pb.DESCRIPTOR.services_by_name["LatchService"].methods
}
_QUERY, _ADMIT, _RECORD = _PATHS["Query"], _PATHS["Admit"], _PATHS["Record"]
# Operators' methods that are never sent twice: others may have acted since the first time.
_CHANGES: Final = frozenset({"Settle", "Free", "Decide", "Resume"})

# A fork waits for this: its child would hang on a module that another thread was importing.
_importing = threading.RLock()
os.register_at_fork(
    before=_importing.acquire,
    after_in_parent=_importing.release,
    after_in_child=_importing.release,
)


class Exchange(msgspec.Struct, frozen=True, gc=False):
    path: bytes
    request: bytes  # with its request ids, so that every attempt is the same request
    read: Callable[[bytes], Any]
    writes: Sequence[Operation] = ()  # those to finish even if the caller is cancelled
    retried_on_overload: bool = False
    retried: bool = True
    waits_for_connection: bool = False


HEALTH: Final = Exchange(HEALTH_CHECK.encode(), b"", SERVING.__eq__, retried=False)


def execute(request: "Request[Any]") -> Exchange:
    read = MethodType(decode_answer, request)  # as `partial` would, in a third of the time
    if isinstance(request, Query):
        return Exchange(_QUERY, encode_request(request), read)
    encoded = _checked(encode_request(request))
    if isinstance(request, Admit):
        return Exchange(_ADMIT, encoded, read, (request,))
    if isinstance(request, Record):  # retried on overload: the tool has run, and that must be told
        return Exchange(_RECORD, encoded, read, (request,), True)
    if isinstance(request, History):
        return Exchange(_PATHS["History"], encoded, read)
    return _once(type(request).__name__, encoded)


def batch(requests: list[Operation]) -> Exchange:
    encoded = _checked(encode_batch(requests))
    return Exchange(_PATHS["Batch"], encoded, MethodType(decode_results, requests), requests)


def releases(sent: Exchange, answer: Any) -> list[Operation]:
    """Gives back the admitted runs, unless the caller chose the request id and so can ask again."""
    answers = answer if sent.path == _PATHS["Batch"] else [answer]
    return [
        Record(request.toolset, request.conversation, verdict.run, Outcome.FAILED)
        for request, verdicts in zip(sent.writes, answers, strict=True)
        if isinstance(request, Admit) and not request.request_id and isinstance(verdicts, list)
        for verdict in verdicts
        if verdict.run
    ]


def register(tools: Any, toolset: str) -> Exchange:
    """Validates here, so that callables stay behind and errors are those of a `Latch`."""
    with _importing:
        from toollatch.manifest import as_document, load  # slow, and most clients never register

        manifest = load(tools)
        text = msgspec.json.encode(as_document(manifest.rules)).decode()
    return Exchange(
        _PATHS["Register"],
        _checked(pb.RegisterRequest(toolset=toolset, manifest=text).SerializeToString()),
        lambda reply: Registration(
            pb.RegisterResponse.FromString(reply).revision, manifest.warnings
        ),
    )


def describe(toolset: str) -> Exchange:
    request = pb.DescribeRequest(toolset=toolset).SerializeToString()
    return Exchange(_PATHS["Describe"], request, _rules)


def fork(toolset: str, conversation: str, new_conversation: str) -> Exchange:
    message = pb.ForkRequest(
        toolset=toolset, conversation=conversation, new_conversation=new_conversation
    )
    return _once("Fork", message.SerializeToString())


def check_approval(toolset: str, id: str) -> Exchange:
    request = pb.CheckApprovalRequest(toolset=toolset, approval=id).SerializeToString()
    read = pb.CheckApprovalResponse.FromString
    return Exchange(_PATHS["CheckApproval"], request, lambda reply: read(reply).ended)


def operate(method: str, toolset: str, fields: dict[str, Any]) -> Exchange:
    with _importing:
        from toollatch.v1 import operator_pb2
    request = operator_request(method, toolset, fields).SerializeToString()
    read = getattr(operator_pb2, f"{method}Response").FromString
    return unary(OPERATOR + method, request, retry=method not in _CHANGES, read=read)


def unary(path: str, request: bytes, retry: bool, read: Callable[[bytes], Any] = bytes) -> Exchange:
    return Exchange(
        path.encode(), _checked(request), read, retried=retry, waits_for_connection=not retry
    )


def _once(method: str, request: bytes) -> Exchange:
    """Never sent twice: a second Reset or Delete could erase newer runs, and a Fork would fail."""
    return unary(LATCH + method, request, retry=False, read=lambda reply: None)


def _checked(request: bytes) -> bytes:
    if len(request) > MAX_REQUEST_BYTES:
        raise InvalidArgument(
            f"the request is {len(request):,} bytes, over the limit of "
            f"{MAX_REQUEST_BYTES >> 20} MiB: send less at a time"
        )
    return request


def _rules(reply: bytes) -> Rules:
    with _importing:
        from toollatch.codec.typed import rules_of

        return rules_of(pb.DescribeResponse.FromString(reply))
