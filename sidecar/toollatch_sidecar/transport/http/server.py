"""Runs an ASGI application under uvicorn, within bounds on connections, memory and time.

It accepts connections itself, as the loop would take every descriptor that the process has.
"""

import asyncio
import logging
import math
import resource
import socket
import ssl
import time
from contextlib import suppress
from typing import Any, Final

import uvicorn
from uvloop.loop import SSLProtocol  # type: ignore[attr-defined]

from toollatch_sidecar.transport.http.connection import KEEP_ALIVE, HttpConnection

MEMORY_LIMIT: Final = 128 << 20
_SPARE_FILES: Final = 64  # for the store, the logs and the metrics listener
_TURN_SECONDS: Final = 0.25  # a connection's time to send, before it can be dropped for another


class HttpServer:
    """It starts serving as soon as it is constructed."""

    def __init__(
        self,
        sock: socket.socket,
        application: Any,
        tls: ssl.SSLContext | None,
        most_connections: int = 4096,
    ) -> None:
        config = uvicorn.Config(
            application,
            http=HttpConnection,
            ws="none",
            lifespan="off",
            interface="asgi3",
            log_config=None,
            log_level=logging.ERROR,  # or any caller could fill the log with warnings
            access_log=False,
            proxy_headers=False,
            timeout_keep_alive=KEEP_ALIVE,
        )
        config.load()
        self._uvicorn = uvicorn.Server(config)
        self._uvicorn.lifespan, self._uvicorn.servers = config.lifespan_class(config), []
        self._sock, self._tls, self._most_connections = sock, tls, most_connections
        self._serving: set[asyncio.Task[None]] = set()  # one for each descriptor
        self._open: set[HttpConnection] = set()
        self._most_held = 0  # an upper bound on the bytes that the connections hold
        self._loops = [asyncio.create_task(each) for each in (self._accept(), self._time_out())]

    async def stop(self, grace: float) -> None:
        """Takes no more requests, and gives those in flight `grace` seconds."""
        for task in self._loops:
            task.cancel()
        await asyncio.wait(self._loops)
        self._uvicorn.config.timeout_graceful_shutdown = round(grace)
        await self._uvicorn.shutdown([self._sock])

    async def _accept(self) -> None:
        self._sock.setblocking(False)
        while True:
            try:
                client, _ = await asyncio.get_running_loop().sock_accept(self._sock)
            except OSError:  # another listener's clients may have taken the last descriptor
                await asyncio.sleep(_TURN_SECONDS)
                continue
            while len(self._serving) >= min(self._most_connections, _share_of_files()):
                await self._make_room()
            self._serving.add(task := asyncio.create_task(self._serve(client)))
            task.add_done_callback(self._serving.discard)

    async def _make_room(self) -> None:
        """Drops the connection that has waited longest for its client."""
        oldest = min(self._waiting(), key=lambda each: each.since, default=None)
        if oldest and time.monotonic() - oldest.since > _TURN_SECONDS:
            self._drop(oldest)
        await asyncio.wait(self._serving, timeout=0.05, return_when=asyncio.FIRST_COMPLETED)

    async def _serve(self, client: socket.socket) -> None:
        loop, server = asyncio.get_running_loop(), self._uvicorn
        connection = HttpConnection(self._count, server.config, server.server_state, {})
        outer: Any = connection
        secured = loop.create_future() if self._tls else None
        if self._tls:  # the loop's own `ssl=` would hide the transport that holds an unread reply
            outer = SSLProtocol(loop, connection, self._tls, secured, server_side=True)
        with suppress(OSError):  # it left, or its handshake failed
            connection.wire, _ = await loop.connect_accepted_socket(lambda: outer, client)
            self._open.add(connection)
            try:
                if secured:
                    await secured
                await connection.closed.wait()
            finally:
                self._drop(connection)

    async def _time_out(self) -> None:
        while True:
            await asyncio.sleep(1)
            now = time.monotonic()
            for connection in [each for each in self._open if now - each.since > each.time_allowed]:
                self._drop(connection)

    def _count(self, more: int) -> None:
        """Over the limit, drops the connections that hold the most, so none starves the rest."""
        self._most_held += more
        if self._most_held > MEMORY_LIMIT:
            waiting = sorted(self._waiting(), key=lambda each: each.held)
            self._most_held = sum(each.held for each in waiting)
            while self._most_held > MEMORY_LIMIT * 7 // 8:  # or it would be counted again at once
                self._most_held -= waiting[-1].held
                self._drop(waiting.pop())

    def _waiting(self) -> list[HttpConnection]:
        return [each for each in self._open if each.time_allowed < math.inf]

    def _drop(self, connection: HttpConnection) -> None:
        self._open.discard(connection)
        connection.wire.abort()


def _share_of_files() -> float:
    """Half of the descriptors stay free for the gRPC listeners."""
    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return math.inf if files == resource.RLIM_INFINITY else max(4, (files - _SPARE_FILES) // 2)


async def respond(
    send: Any, status: int, content_type: bytes, body: bytes, *more: tuple[bytes, bytes]
) -> None:
    headers = [(b"content-type", content_type), (b"content-length", b"%d" % len(body)), *more]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
