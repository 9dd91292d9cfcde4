"""Serves any number of clients on streamable HTTP, through the SDK's session manager."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from typing import Any, Final

import anyio
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.types import INVALID_REQUEST
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from toollatch.bounds import MAX_REQUEST_BYTES
from toollatch_sidecar.hosts.mcp import messages, sdk
from toollatch_sidecar.hosts.mcp.conversations import Conversations
from toollatch_sidecar.hosts.mcp.messages import Json
from toollatch_sidecar.hosts.mcp.peer import Streams
from toollatch_sidecar.hosts.mcp.relay import Relay
from toollatch_sidecar.hosts.mcp.stateless import STATUS, Exchanges
from toollatch_sidecar.hosts.mcp.upstream import Connect
from toollatch_sidecar.transport.access import Access
from toollatch_sidecar.transport.addresses import address_of
from toollatch_sidecar.transport.http.origins import Origins
from toollatch_sidecar.transport.http.server import HttpServer

log = logging.getLogger(__name__)

PATH: Final = "/mcp"
_MOST_SESSIONS: Final = 100  # each may have a process
_IDLE_SECONDS: Final = 30 * 60


async def serve_http(sock: socket.socket, connect: Connect, conversations: Conversations) -> None:
    """Until it is cancelled."""
    shared: Exchanges | None = None

    async def relay(client: Streams, server_left: asyncio.Event) -> None:
        try:
            async with connect() as server:
                await Relay(client, server, conversations).run(server_left)
        except OSError as error:
            log.error("cannot start the server: %s", error)
        except Exception as error:  # it must not end the other clients' relays
            log.error("a fault in toollatch (%s)", type(error).__name__)
        if server_left.is_set():
            log.warning("the server ended")

    async def serve_session(_server: object, incoming: Any, outgoing: Any, **_: object) -> None:
        """A session, in the versions that have them, gets its own connection to the server."""
        with suppress(anyio.ClosedResourceError, anyio.EndOfStream):
            first = await incoming.receive()  # a stray request starts no server
            await relay((_chain(first, incoming), outgoing), asyncio.Event())

    async def answer(ctx: ServerRequestContext[Any, Any], call_next: object) -> Json:
        """In the other versions, all requests share one, which starts again if it has ended."""
        nonlocal shared
        if ctx.request_id is None:
            return {}  # they have no notification that a server acts on
        if shared is None or shared.server_left.is_set():
            shared = Exchanges()
            tasks.start_soon(shared.run, relay)
        return await shared.answer(ctx)

    sdk.serve_sessions_with(serve_session)
    server, address = Server[Any]("toollatch"), address_of(sock)
    server.middleware = [answer]
    manager = StreamableHTTPSessionManager(
        server,
        session_idle_timeout=_IDLE_SECONDS,
        max_request_body_size=MAX_REQUEST_BYTES,
        max_sessions=_MOST_SESSIONS,
    )
    async with anyio.create_task_group() as tasks, manager.run():
        origins = Origins(address, Access(), ())
        HttpServer(sock, partial(_serve, manager.handle_request, origins), None)
        log.info("Serving MCP on %s at %s", address, PATH)
        await anyio.sleep_forever()


async def _serve(
    app: ASGIApp, origins: Origins, scope: Scope, receive: Receive, send: Send
) -> None:
    async def with_status(message: Message) -> None:
        """The SDK would send a 200, and only a 400 makes a client try an older version."""
        if "status" in message and scope.get(STATUS):
            message["status"] = scope[STATUS]
        await send(message)

    await (_objection(scope, origins) or app)(scope, receive, with_status)


def _objection(scope: Scope, origins: Origins) -> Response | None:
    headers = dict(scope["headers"])
    if origins.objection(headers.get(b"host", b""), headers.get(b"origin")):
        return _refusal(403, "the Host or Origin header names another site")
    if scope["path"].removesuffix("/") != PATH:
        return _refusal(404, f"MCP is served at {PATH}")
    return None


def _refusal(status: int, why: str) -> Response:
    body = messages.error(None, INVALID_REQUEST, why).model_dump(exclude_unset=True)
    return JSONResponse(body, status)


async def _chain(first: object, rest: AsyncIterator[object]) -> AsyncIterator[object]:
    yield first
    async for item in rest:
        yield item
