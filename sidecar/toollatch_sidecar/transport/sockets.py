"""Which address each listener gets."""

import logging
import socket
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Final, Literal

from toollatch.bounds import DEFAULT_PORT
from toollatch.codec._http2 import library_missing
from toollatch.errors import FailedPrecondition, InvalidArgument
from toollatch_sidecar.transport.access import Access
from toollatch_sidecar.transport.addresses import Address, TcpAddress, UnixAddress, claim

log = logging.getLogger(__name__)

_USUAL_LANE: Final = TcpAddress("127.0.0.1", 50052)
_ANY_LANE: Final = TcpAddress("127.0.0.1", 0)


@dataclass(frozen=True)
class Sockets:
    main: socket.socket
    lane: socket.socket | None
    metrics: socket.socket | None
    http: socket.socket | None


def claim_sockets(
    held: ExitStack,
    listen: Address,
    fast_listen: Address | Literal["off"] | None,
    metrics_listen: Address | None,
    access: Access,
    http_listen: Address | None = None,
) -> Sockets:
    """Binds every address until `held` closes. A `fast_listen` of None asks for the default."""

    def permitted(address: Address, option: str) -> socket.socket:
        access.permit(address, option)
        return held.enter_context(claim(address, option))

    main = permitted(listen, "--listen")
    metrics = permitted(metrics_listen, "--metrics-listen") if metrics_listen else None
    http = permitted(http_listen, "--http-listen") if http_listen else None
    if fast_listen is None:
        lane = _default_lane(held, listen, access)
    else:
        lane = None if fast_listen == "off" else _lane(held, fast_listen)
    return Sockets(main, lane, metrics, http)


def _lane(held: ExitStack, address: Address) -> socket.socket:
    if not address.local:
        raise InvalidArgument(
            f"--fast-listen takes only a loopback or unix: address, not {address}. "
            "Serve the network with --listen"
        )
    if why := library_missing():
        raise FailedPrecondition(f"--fast-listen cannot be used: {why}")
    return held.enter_context(claim(address, "--fast-listen"))


def _default_lane(held: ExitStack, listen: Address, access: Access) -> socket.socket | None:
    """A lane that nobody asked for must not let in callers whom `--listen` keeps out."""
    if why := library_missing():
        log.info("The fast lane is off: %s", why)
        return None
    if access.verifies_clients and not access.needs_token:
        log.info("The fast lane is off: it checks no client certificates. --fast-listen opens it")
        return None
    address: Address
    if isinstance(listen, UnixAddress):
        address = UnixAddress(Path(f"{listen.path}.fast"))
    else:
        address = _USUAL_LANE if listen.port else _ANY_LANE
    try:
        return _lane(held, address)
    except FailedPrecondition as error:
        # Users expect the default ports to be one sidecar, so there a taken lane port is an error.
        # A sidecar on another port is likely to be the machine's second, and takes any free one.
        if isinstance(listen, TcpAddress):
            if listen.port == DEFAULT_PORT:
                raise FailedPrecondition(f"{error}, or 'off'") from None
            return _lane(held, _ANY_LANE)
        log.warning("The fast lane is off: %s", error)
        return None
