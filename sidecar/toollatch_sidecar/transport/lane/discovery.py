"""Tells clients where the lane is, and shows them that what they found there is this lane.

The main address gives a fresh challenge with its proof, but never the proof of a challenge that
the caller chose. So a program that has taken the lane's address cannot ask it for the answer.
"""

import hmac
import secrets
import socket
import sys
from collections.abc import Sequence

from toollatch.codec._codec import parsed
from toollatch.v1 import latch_pb2 as pb
from toollatch_sidecar.transport.addresses import target_of


class Discovery:
    def __init__(self, sockets: Sequence[socket.socket]) -> None:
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


def with_abstract_socket(sock: socket.socket) -> list[socket.socket]:
    """On Linux an abstract Unix socket reaches the same callers as a loopback port, but sooner."""
    if sock.family == socket.AF_UNIX or sys.platform != "linux":
        return [sock]
    abstract = socket.socket(socket.AF_UNIX)
    abstract.bind(f"\0toollatch-{secrets.token_hex(8)}")
    return [abstract, sock]
