"""Register and Describe. Either may take long, so the service runs them off its event loop."""

from typing import TypeVar

from google.protobuf.message import DecodeError, Message

from toollatch.codec import typed
from toollatch.core.requests import toolset_name
from toollatch.engine.engine import Engine
from toollatch.errors import InvalidArgument
from toollatch.v1 import latch_pb2 as pb

_Message = TypeVar("_Message", bound=Message)


def register(engine: Engine, message: bytes) -> bytes:
    request = parsed(pb.RegisterRequest, message)
    name = toolset_name(request.toolset)
    manifest = typed.load_request(request)
    revision = engine.register(name, manifest.rules)
    return pb.RegisterResponse(revision=revision, warnings=manifest.warnings).SerializeToString()


def describe(engine: Engine, message: bytes) -> bytes:
    rules = engine.describe(parsed(pb.DescribeRequest, message).toolset)
    return typed.describe_response(rules).SerializeToString()


def parsed(kind: type[_Message], message: bytes) -> _Message:
    try:
        return kind.FromString(message)
    except DecodeError:
        raise InvalidArgument(
            f"the request is not a valid {kind.__name__}: use generated stubs"
        ) from None
