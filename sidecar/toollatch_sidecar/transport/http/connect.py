"""The Connect protocol, from `connectrpc`, with bodies left as bytes."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Final, TypeAlias

import grpc
from connectrpc.code import Code
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from connectrpc.request import RequestContext
from connectrpc.server import ConnectASGIApplication, Endpoint

from toollatch.bounds import MAX_REQUEST_BYTES
from toollatch.errors import LatchError

# Takes a request's content type and body, and gives the reply's body.
Answer: TypeAlias = Callable[[bytes, bytes], Awaitable[bytes]]

_STATUS_NAMES: Final = {status.value[0]: status.name for status in grpc.StatusCode}


class Connect(ConnectASGIApplication[None]):
    path = ""

    def __init__(self, answers: Mapping[str, Answer]) -> None:
        super().__init__(
            service=None,
            endpoints=lambda _: {path: _endpoint(path, answers[path]) for path in answers},
            # Past the limit, so that such a request is refused with a message that explains.
            read_max_bytes=2 * MAX_REQUEST_BYTES,
            codecs=[_Unchanged("json"), _Unchanged("proto")],
            interceptors=[_DropsTracebacks()],
        )

    async def fail(self, scope: Any, send: Any, error: LatchError) -> None:
        """Answers with the error, and reads no more of the request."""

        async def receive() -> Any:
            raise _connect_error(error)

        await self(scope, receive, send)


class _DropsTracebacks:
    """The library keeps an error in a cycle, which would hold the body until a collection."""

    async def on_start(self, ctx: RequestContext[Any, Any]) -> None:
        pass

    async def on_end(self, token: None, ctx: object, error: Exception | None) -> None:
        if error is not None:
            error.__traceback__ = error.__context__ = error.__cause__ = None


class _Unchanged:
    def __init__(self, name: str) -> None:
        self._name = name

    def name(self) -> str:
        return self._name

    def encode(self, message: bytes) -> bytes:
        return message

    def decode(self, data: bytes | bytearray, message_class: type[Any]) -> Any:
        return f"application/{self._name}".encode(), bytes(data)


def _endpoint(path: str, answer: Answer) -> Any:
    async def call(request: Any, context: RequestContext[Any, Any]) -> bytes:
        try:
            return await answer(*request)
        except LatchError as error:
            raise _connect_error(error) from None

    _, service, name = path.split("/")
    method = MethodInfo(
        name=name,
        service_name=service,
        input=tuple,
        output=bytes,
        idempotency_level=IdempotencyLevel.UNKNOWN,  # so no GET, which any page can send
        stream_type=StreamType.UNARY,
    )
    return Endpoint.unary(method, call)


def _connect_error(error: LatchError) -> ConnectError:
    return ConnectError(Code[_STATUS_NAMES[error.code]], str(error))
