"""Accepts the fast lane's connections, and closes them gracefully."""

import asyncio
import socket
import time
from dataclasses import dataclass
from functools import partial
from typing import Final

from toollatch.codec.paths import LOCATE, PROVE
from toollatch_sidecar.service.handlers import Authenticator, Methods, Prefetch
from toollatch_sidecar.transport._transport import LaneConnection, LaneState
from toollatch_sidecar.transport.lane.discovery import Discovery, with_abstract_socket

MEMORY_LIMIT: Final = 256 << 20


@dataclass
class Lane:
    state: LaneState
    servers: list[asyncio.Server]
    main_methods: Methods  # for the main address to serve, so that clients find us

    async def close(self, grace: float) -> None:
        """Takes no more calls, gives those in flight `grace` seconds, and drops what is left."""
        self.state.closing = True
        for server in self.servers:
            server.close()
        for connection in list(self.state.connections):
            connection.go_away()
        deadline = time.monotonic() + grace
        while self.state.connections and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        for connection in list(self.state.connections):
            connection.abort()


class _Protocol(LaneConnection, asyncio.BufferedProtocol):
    """The loop tells by this base class that it may read into our buffer."""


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
    state = LaneState(methods, authenticate, memory_limit, prefetch)
    listen = partial(asyncio.get_running_loop().create_server, partial(_Protocol, state))
    servers = [await listen(sock=each, backlog=socket.SOMAXCONN) for each in sockets]
    return Lane(state, servers, {LOCATE: discovery.locate})


def _keep_heap_warm() -> None:
    """Stops glibc from giving back, and faulting in again, the pages of every large write.

    Once it has freed a large block, it keeps up to twice that much free memory: see mallopt(3).
    """
    bytes(8 << 20)
