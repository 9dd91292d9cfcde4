"""The methods that may take long. Each runs in a thread, from one message to another."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Final

from google.protobuf.message import Message

from toollatch.codec import typed
from toollatch.codec._codec import parsed
from toollatch.core._core import toolset_name
from toollatch.engine.engine import Engine
from toollatch.errors import DataLoss, NotFound
from toollatch.operators import methods
from toollatch.operators.messages import pause_message
from toollatch.v1 import latch_pb2 as pb
from toollatch.v1 import operator_pb2
from toollatch_sidecar.service.explanation import explain
from toollatch_sidecar.service.handlers import OPERATOR_SERVICE, SERVICE
from toollatch_sidecar.service.status import as_status


def register(engine: Engine, request: pb.RegisterRequest) -> Message:
    name = toolset_name(request.toolset)
    in_force = None
    if request.tools:  # they may be a Describe's reply, in which the old rules' data stays data
        with suppress(NotFound, DataLoss):
            in_force = engine.describe(name)
    manifest = typed.load_request(request, in_force)
    warnings = list(manifest.warnings)
    revision = engine.register(name, manifest.rules, on_warning=warnings.append)
    return pb.RegisterResponse(revision=revision, warnings=warnings)


def describe(engine: Engine, request: pb.DescribeRequest) -> Message:
    response = typed.describe_response(engine.describe(request.toolset))
    response.paused.extend(map(pause_message, engine.pauses(request.toolset)))
    return response


def fork(engine: Engine, request: pb.ForkRequest) -> Message:
    engine.fork(request.toolset, request.conversation, request.new_conversation)
    return pb.ForkResponse()


def check_approval(engine: Engine, request: pb.CheckApprovalRequest) -> Message:
    return pb.CheckApprovalResponse(ended=engine.approval_ended(request.toolset, request.approval))


METHODS: Final[dict[str, tuple[type[Message], Callable[[Engine, Any], Message]]]] = {
    f"/{SERVICE}/Register": (pb.RegisterRequest, register),
    f"/{SERVICE}/Describe": (pb.DescribeRequest, describe),
    f"/{SERVICE}/Fork": (pb.ForkRequest, fork),
    f"/{SERVICE}/CheckApproval": (pb.CheckApprovalRequest, check_approval),
    **{
        f"/{OPERATOR_SERVICE}/{name}": (getattr(operator_pb2, f"{name}Request"), method)
        for name, method in (methods.METHODS | {"Explain": explain}).items()
    },
}


def kind_of(path: str) -> str:
    """Methods of one kind share their threads. A pause must not wait behind searches."""
    service, name = path[1:].split("/")
    return "operators" if service == OPERATOR_SERVICE and name != "Pause" else name


def answer(engine: Engine, path: str, message: bytes) -> bytes:
    kind, method = METHODS[path]
    try:
        return method(engine, parsed(kind, message)).SerializeToString()
    except Exception as error:
        raise as_status(error) from None
