"""Keeps other sites' pages out. A browser sends their requests from inside the user's network."""

import ipaddress
import re
from collections.abc import Iterable
from functools import lru_cache

from toollatch_sidecar.transport.access import Access
from toollatch_sidecar.transport.addresses import Address, TcpAddress

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:\[\]]+?)\.?)(?::\d*)?")


class Origins:
    def __init__(self, address: Address, access: Access, names: Iterable[str]) -> None:
        self._names = {"localhost", *(_name_in(name) or name for name in names)}
        self._loopback = address.local
        # A site can point its own name at this address, and its pages are then same-origin. Across
        # a network, it is stopped by a certificate that is not for its name, or by a token.
        self._checks_host = isinstance(address, TcpAddress) and (
            address.local or not (access.tls or access.needs_token)
        )
        self.objection = lru_cache(64)(self._objection)

    def _objection(self, host: bytes, origin: bytes | None) -> str | None:
        """Why a request with these headers is refused, if it is."""
        if self._checks_host and not self._is_ours(_name_in(host.decode("latin-1"))):
            return "the Host header does not name this sidecar: use its address, or --http-host"
        # Either scheme will do, since a proxy in front may have ended TLS.
        if origin is not None and origin.lower().partition(b"://")[1:] != (b"://", host.lower()):
            return "the Origin header names another site, whose pages may not use this sidecar"
        return None

    def _is_ours(self, name: str) -> bool:
        if name in self._names:
            return True
        try:
            return ipaddress.ip_address(name).is_loopback or not self._loopback
        except ValueError:
            return False


def _name_in(host: str) -> str:
    """Without the port, which a port-forward changes."""
    match = _HOST.fullmatch(host.lower())
    return (match[1] or match[2]) if match else ""
