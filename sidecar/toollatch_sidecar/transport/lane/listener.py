"""Accepts the fast lane's connections, and closes them gracefully."""

import asyncio
import socket
from typing import Final

from toollatch.codec.paths import LOCATE, PROVE
from toollatch_sidecar.service.handlers import Authenticator, Methods, Prefetch
from toollatch_sidecar.transport._transport import Connection, Shared
from toollatch_sidecar.transport.lane.discovery import Discovery, with_abstract_socket

MEMORY_LIMIT: Final = 256 << 20


class Lane:
    """A fast lane that is serving. `serve_lane` makes one."""

    def __init__(self, shared: Shared, main_methods: Methods) -> None:
        self.main_methods = main_methods  # for the main address to serve, so that clients find us
        self._shared = shared
        self._servers: list[asyncio.Server] = []
        self._connections: set[Connection] = set()
        self._idle = asyncio.Event()
        self._idle.set()
        self._closing = False

    async def close(self, grace: float) -> None:
        """Takes no more calls, gives those in flight `grace` seconds, and drops what is left."""
        self._closing = True
        for server in self._servers:
            server.close()
        for connection in list(self._connections):
            connection.go_away()
        try:
            async with asyncio.timeout(grace):
                await self._idle.wait()
        except TimeoutError:
            pass
        finally:
            for connection in list(self._connections):
                connection.abort()
        await self._idle.wait()

    async def _listen(self, sock: socket.socket) -> None:
        server = await asyncio.get_running_loop().create_server(
            lambda: _Protocol(self), sock=sock, backlog=socket.SOMAXCONN
        )
        self._servers.append(server)

    def _add(self, connection: Connection) -> None:
        self._connections.add(connection)
        self._idle.clear()
        if self._closing:  # accepted just before the listener closed
            connection.abort()

    def _remove(self, connection: Connection) -> None:
        self._connections.discard(connection)
        if not self._connections:
            self._idle.set()


class _Protocol(Connection, asyncio.BufferedProtocol):
    def __init__(self, lane: Lane) -> None:
        super().__init__(lane._shared)
        self._lane = lane

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._lane._add(self)

    def connection_lost(self, error: Exception | None) -> None:
        super().connection_lost(error)
        self._lane._remove(self)


async def serve_lane(
    sock: socket.socket,
    methods: Methods,
    authenticate: Authenticator | None,
    *,
    prefetch: Prefetch | None = None,
    memory_limit: int = MEMORY_LIMIT,
) -> Lane:
    """Serves `methods` on a bound TCP or Unix socket, which the lane closes when it does."""
    _keep_heap_warm()
    sockets = with_abstract_socket(sock)
    discovery = Discovery(sockets)
    methods = {**methods, LOCATE: discovery.locate, PROVE: discovery.prove}
    lane = Lane(Shared(methods, authenticate, memory_limit, prefetch), {LOCATE: discovery.locate})
    for each in sockets:
        await lane._listen(each)
    return lane


def _keep_heap_warm() -> None:
    """Stops glibc from giving back, and faulting in again, the pages of every large write.

    Once it has freed a large block, it keeps up to twice that much in hand: see mallopt(3).
    """
    bytes(8 << 20)
