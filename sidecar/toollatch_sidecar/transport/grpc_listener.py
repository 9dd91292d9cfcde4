"""The grpc.aio listener: the method table, health watches, reflection and TLS."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any, NoReturn, TypeAlias

import grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2

from toollatch.bounds import MAX_REQUEST_BYTES
from toollatch.errors import FailedPrecondition, LatchError
from toollatch_sidecar.service.handlers import HEALTH_WATCH, Authenticator, Methods, Signer
from toollatch_sidecar.service.health import Health
from toollatch_sidecar.service.status import GRPC_STATUSES
from toollatch_sidecar.transport.access import Access
from toollatch_sidecar.transport.addresses import address_of, target_of

_Context: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"
_Route: TypeAlias = "grpc.RpcMethodHandler[Any, Any]"

_REFLECTIONS = ("grpc.reflection.v1.ServerReflection", reflection.SERVICE_NAME)  # one wire format
_QUIET_SECONDS = 0.25  # with no call at work, for the last replies to be sent
_OPTIONS = (
    ("grpc.so_reuseport", 0),  # or two sidecars would share a port and split the state
    ("grpc.enable_channelz", 0),  # bookkeeping on every call, for a service that we do not offer
    # Past the limit, so that the service refuses such a request with a message that explains.
    ("grpc.max_receive_message_length", 2 * MAX_REQUEST_BYTES),
    # By default a burst of over 1,000 calls has some cancelled at random.
    ("grpc.server.max_pending_requests", 16_384),
    ("grpc.server.max_pending_requests_hard_limit", 32_768),
    # By default a client that sends keepalive pings is disconnected.
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
)


async def serve_grpc(
    claimed: socket.socket, methods: Methods, health: Health, access: Access
) -> Callable[[float], Awaitable[None]]:
    """Serves at the socket's address, and gives the function that stops, given a grace period.

    grpcio cannot adopt a socket, so this one is closed.
    """
    router = _Router(methods, health, access.authenticate)
    server = grpc.aio.server(handlers=[router], options=_OPTIONS)
    address, target = address_of(claimed), target_of(claimed)
    claimed.close()
    try:
        if access.tls:
            server.add_secure_port(target, access.tls.credentials)
        else:
            server.add_insecure_port(target)
    except RuntimeError:
        raise FailedPrecondition(
            f"cannot listen on {address}: another program just took it, or gRPC refused the "
            "certificate. GRPC_VERBOSITY=error shows which"
        ) from None
    await server.start()
    return partial(_stop, server, router.working)


async def _stop(server: grpc.aio.Server, working: set[object], grace: float) -> None:
    """grpcio would also wait for each idle connection to answer a ping, which some never do."""
    stopping = asyncio.create_task(server.stop(grace))
    while not stopping.done():
        was_working = bool(working)
        await asyncio.wait([stopping], timeout=_QUIET_SECONDS)
        if not (was_working or working):
            await server.stop(None)
    await stopping


class _Router(grpc.GenericRpcHandler):
    """Checks the token here, before the request is read and without an interceptor's cost."""

    def __init__(self, methods: Methods, health: Health, check: Authenticator | None) -> None:
        self.working: set[object] = set()  # the calls that are being answered
        self._methods = methods
        self._authenticate = check
        self._routes = {path: self._unary(path, None) for path in methods}
        self._routes |= {HEALTH_WATCH: _watch(health), **_reflection(methods)}

    def service(self, details: grpc.HandlerCallDetails) -> "_Route | None":
        if self._authenticate:
            header = dict(details.invocation_metadata).get("authorization", "")
            try:
                if signer := self._authenticate(str(header).encode(), details.method):
                    return self._unary(details.method, signer)
            except LatchError as error:
                return _refusal(error)
        return self._routes.get(details.method)

    def _unary(self, path: str, sign: Signer | None) -> _Route:
        async def answer(request: bytes, context: _Context) -> bytes:
            self.working.add(context)
            try:
                reply = self._methods[path](sign(request) if sign else request)
                return reply if isinstance(reply, bytes) else await reply
            except LatchError as error:
                await _abort(context, error)
            finally:
                self.working.discard(context)

        return grpc.unary_unary_rpc_method_handler(answer)


def _watch(health: Health) -> _Route:
    async def watch(request: bytes, context: _Context) -> AsyncIterator[bytes]:
        try:
            async for status in health.watch(request):
                yield status
        except LatchError as error:
            await _abort(context, error)

    return grpc.unary_stream_rpc_method_handler(watch)


def _refusal(error: LatchError) -> _Route:
    async def refuse(unread_requests: object, context: _Context) -> None:
        await _abort(context, error)

    return grpc.stream_stream_rpc_method_handler(refuse)


def _reflection(methods: Methods) -> dict[str, _Route]:
    services = {path.split("/")[1] for path in methods}
    servicer = reflection.aio.ReflectionServicer([*services, reflection.SERVICE_NAME])
    route: _Route = grpc.stream_stream_rpc_method_handler(
        servicer.ServerReflectionInfo,
        request_deserializer=reflection_pb2.ServerReflectionRequest.FromString,
        response_serializer=reflection_pb2.ServerReflectionResponse.SerializeToString,
    )
    return {f"/{service}/ServerReflectionInfo": route for service in _REFLECTIONS}


async def _abort(context: _Context, error: LatchError) -> NoReturn:
    await context.abort(GRPC_STATUSES[error.code], str(error))
