"""Serves any number of clients on streamable HTTP."""

import asyncio
import logging
import secrets
import socket
from collections.abc import Coroutine
from typing import Any, Final

import anyio
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER, StreamableHTTPServerTransport
from mcp.server.transport_security import RequestBodyLimitMiddleware
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp.types import INVALID_REQUEST
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from toollatch.bounds import MAX_REQUEST_BYTES
from toollatch_sidecar.hosts.mcp import messages
from toollatch_sidecar.hosts.mcp.conversations import Conversations
from toollatch_sidecar.hosts.mcp.peer import Streams
from toollatch_sidecar.hosts.mcp.relay import Relay
from toollatch_sidecar.hosts.mcp.stateless import Exchanges
from toollatch_sidecar.hosts.mcp.upstream import Connect
from toollatch_sidecar.transport.access import Access
from toollatch_sidecar.transport.addresses import address_of
from toollatch_sidecar.transport.http.origins import Origins
from toollatch_sidecar.transport.http.server import HttpServer

log = logging.getLogger(__name__)

PATH: Final = "/mcp"
_VERSIONS_WITH_SESSIONS: Final = (None, *HANDSHAKE_PROTOCOL_VERSIONS)
_MOST_SESSIONS: Final = 100  # each may have a process
_IDLE_SECONDS: Final = 30 * 60


async def serve_http(sock: socket.socket, connect: Connect, conversations: Conversations) -> None:
    """Until it is cancelled."""
    address = address_of(sock)
    application = _Application(connect, conversations, Origins(address, Access(), ()))
    HttpServer(sock, RequestBodyLimitMiddleware(application, MAX_REQUEST_BYTES), None)
    log.info("Serving MCP on %s at %s", address, PATH)
    try:
        await anyio.sleep_forever()
    finally:
        with anyio.CancelScope(shield=True):
            await application.close()


class _Application:
    """A session, in the versions that have them, gets a connection to the server of its own."""

    def __init__(self, connect: Connect, conversations: Conversations, origins: Origins) -> None:
        self._connect = connect
        self._conversations = conversations
        self._origins = origins
        self._sessions: dict[str, StreamableHTTPServerTransport] = {}
        self._exchanges: Exchanges | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._route(Request(scope))(scope, receive, send)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _route(self, http: Request) -> ASGIApp:
        headers = dict(http.scope["headers"])
        if self._origins.objection(headers.get(b"host", b""), headers.get(b"origin")):
            return _refusal(403, "the Host or Origin header names another site")
        if http.scope["path"].removesuffix("/") != PATH:
            return _refusal(404, f"MCP is served at {PATH}")
        is_json = headers.get(b"content-type", b"").lower().startswith(b"application/json")
        if http.method == "POST" and not is_json:
            return _refusal(415, "send application/json")
        if http.headers.get(MCP_PROTOCOL_VERSION_HEADER) not in _VERSIONS_WITH_SESSIONS:
            if self._exchanges is None or self._exchanges.server_left.is_set():
                self._exchanges = Exchanges(lambda *given: self._start(self._relay(*given)))
            return self._exchanges.serve
        if (session := http.headers.get(MCP_SESSION_ID_HEADER)) in self._sessions:
            return self._sessions[session].handle_request
        if session is not None:
            return _refusal(404, "there is no such session")
        if len(self._sessions) >= _MOST_SESSIONS:
            return _refusal(503, "too many sessions are open")
        return self._open_session

    async def _open_session(self, scope: Scope, receive: Receive, send: Send) -> None:
        id = secrets.token_hex(16)
        transport = StreamableHTTPServerTransport(id, idle_timeout=_IDLE_SECONDS)
        self._sessions[id] = transport
        connected, accepted = asyncio.Event(), asyncio.Event()

        async def session() -> None:
            async with transport.connect() as client:
                try:
                    connected.set()
                    await accepted.wait()  # a stray request starts no server
                    with transport.idle_scope or anyio.CancelScope():
                        await self._relay(client, asyncio.Event())
                finally:
                    del self._sessions[id]
                    await transport.terminate()

        async def watch(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] < 400:
                accepted.set()
            await send(message)

        task = self._start(session())
        try:
            await connected.wait()
            await transport.handle_request(scope, receive, watch)
        finally:
            if not accepted.is_set():
                task.cancel()

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _relay(self, client: Streams, server_left: asyncio.Event) -> None:
        try:
            async with self._connect() as server:
                await Relay(client, server, self._conversations).run(server_left)
        except OSError as error:
            log.error("cannot start the server: %s", error)
        if server_left.is_set():
            log.warning("the server ended")


def _refusal(status: int, why: str) -> Response:
    body = messages.error(None, INVALID_REQUEST, why).model_dump(exclude_unset=True)
    return JSONResponse(body, status)
