"""Opens the fast lane, lets clients find it, and closes it gracefully."""

import asyncio
import hmac
import secrets
import socket
import sys
import time
from dataclasses import dataclass
from functools import partial
from typing import Final

from toollatch.codec._codec import parsed
from toollatch.codec.paths import LOCATE, PROVE
from toollatch.v1 import latch_pb2 as pb
from toollatch_sidecar.service.handlers import Authenticator, Methods, Prefetch
from toollatch_sidecar.transport._transport import LaneConnection, LaneState
from toollatch_sidecar.transport.addresses import target_of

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


class _Discovery:
    """Tells clients where the lane is, and shows them that what they found there is this lane.

    The main address gives a fresh challenge with its proof, but never the proof of a challenge that
    the caller chose. So a program that has taken the lane's address cannot ask it for the answer.
    """

    def __init__(self, sockets: list[socket.socket]) -> None:
        self._addresses = [target_of(sock) for sock in sockets]
        self._key = secrets.token_bytes(32)

    def locate(self, request: bytes) -> bytes:
        challenge = secrets.token_bytes(16)
        return pb.LocateResponse(
            addresses=self._addresses, challenge=challenge, proof=self._proof(challenge)
        ).SerializeToString()

    def prove(self, request: bytes) -> bytes:
        challenge = parsed(pb.ProveRequest, request).challenge
        return pb.ProveResponse(proof=self._proof(challenge)).SerializeToString()

    def _proof(self, challenge: bytes) -> bytes:
        return hmac.digest(self._key, challenge, "sha256")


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
    sockets = _with_abstract_socket(sock)
    discovery = _Discovery(sockets)
    methods = {**methods, LOCATE: discovery.locate, PROVE: discovery.prove}
    state = LaneState(methods, authenticate, memory_limit, prefetch)
    listen = partial(asyncio.get_running_loop().create_server, partial(_Protocol, state))
    servers = [await listen(sock=each, backlog=socket.SOMAXCONN) for each in sockets]
    return Lane(state, servers, {LOCATE: discovery.locate})


def _with_abstract_socket(sock: socket.socket) -> list[socket.socket]:
    """On Linux an abstract Unix socket reaches the same callers as a loopback port, but sooner."""
    if sock.family == socket.AF_UNIX or sys.platform != "linux":
        return [sock]
    abstract = socket.socket(socket.AF_UNIX)
    abstract.bind(f"\0toollatch-{secrets.token_hex(8)}")
    return [abstract, sock]


def _keep_heap_warm() -> None:
    """Stops glibc from giving back, and faulting in again, the pages of every large write.

    Once it has freed a large block, it keeps up to twice that much free memory: see mallopt(3).
    """
    bytes(8 << 20)
