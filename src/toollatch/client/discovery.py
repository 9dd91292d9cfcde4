"""Connects to a sidecar on this machine: to its fast lane if it proves to have one."""

import hmac
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Final

from google.protobuf.message import DecodeError

from toollatch.client._client import Link
from toollatch.client.endpoint import Endpoint, SocketAddress, local_sockets
from toollatch.codec.paths import LOCATE, PROVE
from toollatch.errors import CallFailed, InvalidArgument
from toollatch.v1 import latch_pb2 as pb

_PROOF_SECONDS: Final = 1.0  # whatever holds a lane's address may never answer
_PROOF_BYTES: Final = 32

_TimeLeft = Callable[[], float]


def connect(endpoint: Endpoint, timeout: float) -> Link:
    """Asks for the proof on each connection, since another process may take a lane's address."""
    time_left = _countdown(timeout)
    try:
        main = _dial(endpoint.sockets, time_left)
        main.authorize(endpoint.authorization)
        lane = _located(main, time_left)
    except CallFailed as failure:
        raise CallFailed(str(failure), sent=False) from None
    for address in lane.addresses if len(lane.proof) == _PROOF_BYTES else ():
        with suppress(CallFailed, DecodeError, InvalidArgument):
            seconds = min(_PROOF_SECONDS, time_left() / 3)
            return _proved(address, lane, endpoint.authorization, _countdown(seconds))
    return main


def _located(main: Link, time_left: _TimeLeft) -> pb.LocateResponse:
    """It names no address if there is no lane, or if the token is refused."""
    try:
        return pb.LocateResponse.FromString(main.call(LOCATE.encode(), b"", time_left()))
    except CallFailed:
        if not main.usable():
            raise
    except DecodeError:
        pass
    return pb.LocateResponse()


def _proved(
    address: str, lane: pb.LocateResponse, authorization: bytes | None, time_left: _TimeLeft
) -> Link:
    link = _dial(local_sockets(address), time_left)
    challenge = pb.ProveRequest(challenge=lane.challenge).SerializeToString()
    answer = pb.ProveResponse.FromString(link.call(PROVE.encode(), challenge, time_left()))
    if not hmac.compare_digest(answer.proof, lane.proof):
        raise CallFailed("it is not this sidecar's lane")
    link.authorize(authorization)
    link.call(LOCATE.encode(), b"", time_left())  # fails if a proxy was adding the token for us
    return link


def _dial(addresses: list[SocketAddress], time_left: _TimeLeft) -> Link:
    causes = []
    for family, address in addresses:
        try:
            with socket.socket(family) as connecting:
                connecting.settimeout(time_left())
                connecting.connect(address)
                if family != socket.AF_UNIX:
                    connecting.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                return Link(connecting)
        except OSError as error:
            causes.append(error.strerror or str(error))
    raise CallFailed(f"cannot connect: {causes[0] if causes else 'it is on another machine'}")


def _countdown(seconds: float) -> _TimeLeft:
    deadline = time.monotonic() + min(seconds, 1e9)
    return lambda: max(deadline - time.monotonic(), 0.001)
