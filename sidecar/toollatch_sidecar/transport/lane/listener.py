"""Accepts the fast lane's connections, and closes them gracefully."""

import asyncio
import socket
from contextlib import suppress
from functools import partial
from typing import Final

from toollatch.codec.paths import LOCATE, PROVE
from toollatch_sidecar.service.handlers import Authenticator, Methods, Prefetch
from toollatch_sidecar.transport._transport import LaneConnection, LaneState
from toollatch_sidecar.transport.lane.discovery import Discovery, with_abstract_socket

MEMORY_LIMIT: Final = 256 << 20


class Lane:
    """A fast lane that is serving. `serve_lane` makes one."""

    def __init__(self, state: LaneState, main_methods: Methods) -> None:
        self.main_methods = main_methods  # for the main address to serve, so that clients find us
        self._state = state
        self._servers: list[asyncio.Server] = []
        self._connections: set[LaneConnection] = set()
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
        with suppress(TimeoutError):
            await asyncio.wait_for(self._idle.wait(), grace)
        for connection in list(self._connections):
            connection.abort()
        await self._idle.wait()


class _Protocol(LaneConnection, asyncio.BufferedProtocol):
    def __init__(self, lane: Lane) -> None:
        super().__init__(lane._state)
        self._lane = lane

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._lane._connections.add(self)
        self._lane._idle.clear()
        if self._lane._closing:  # accepted just before the listener closed
            self.abort()

    def connection_lost(self, error: Exception | None) -> None:
        super().connection_lost(error)
        self._lane._connections.discard(self)
        if not self._lane._connections:
            self._lane._idle.set()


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
    lane = Lane(
        LaneState(methods, authenticate, memory_limit, prefetch), {LOCATE: discovery.locate}
    )
    listen = partial(asyncio.get_running_loop().create_server, partial(_Protocol, lane))
    lane._servers = [await listen(sock=each, backlog=socket.SOMAXCONN) for each in sockets]
    return lane


def _keep_heap_warm() -> None:
    """Stops glibc from giving back, and faulting in again, the pages of every large write.

    Once it has freed a large block, it keeps up to twice that much free memory: see mallopt(3).
    """
    bytes(8 << 20)
