"""Where a sidecar is, and how to open a channel to it."""

import ipaddress
import re
from types import ModuleType
from typing import Any, Final

import grpc

from toollatch.client.tls import TLS
from toollatch.errors import InvalidArgument

_OPTIONS: Final = (
    ("grpc.max_receive_message_length", -1),
    # The default backoff would keep an agent waiting for seconds after the sidecar is back.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 200),
    # Notices a peer that vanished, and pings no more often than gRPC servers allow.
    ("grpc.keepalive_time_ms", 300_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.enable_retries", 0),  # only the client knows which requests are safe to repeat
    ("grpc.use_local_subchannel_pool", 1),  # a forked child must not find its parent's connection
)
_SCHEMES: Final = ("unix:", "unix-abstract:", "dns:", "ipv4:", "ipv6:")
_HOST_AND_PORT: Final = re.compile(r"(?:\[([\w:.%]+)\]|([\w.-]+)):(\d{1,5})")


class Endpoint:
    def __init__(self, address: str, token: str | None, tls: TLS | None, insecure: bool) -> None:
        self.address = address
        self._local = _is_local(address)
        self._tls = tls
        if tls is not None and not isinstance(tls, TLS):
            raise InvalidArgument("tls takes TLS(), or TLS(ca=...) for a private authority")
        self.metadata = None
        if token := (token or "").strip():
            if not (token.isascii() and token.isprintable()):
                raise InvalidArgument("a token is one line of ASCII text")
            if not (self._local or tls or insecure):
                raise InvalidArgument(
                    f"the token would travel to {address} in clear: use TLS, or ask for "
                    "insecure where a service mesh encrypts the connection"
                )
            self.metadata = (("authorization", f"Bearer {token}"),)

    def open(self, api: ModuleType) -> Any:
        """A channel from `grpc` or `grpc.aio`. It connects when it is first used."""
        # A proxy from the environment would carry local traffic, token and all, off the machine.
        options = (*_OPTIONS, ("grpc.enable_http_proxy", int(not self._local)))
        if self._tls is None:
            return api.insecure_channel(self.address, options)
        credentials = grpc.ssl_channel_credentials(self._tls.ca, self._tls.key, self._tls.cert)
        return api.secure_channel(self.address, credentials, options)


def _is_local(address: str) -> bool:
    if address.startswith(_SCHEMES):
        return address.startswith("unix")
    parts = _HOST_AND_PORT.fullmatch(address)
    if parts is None or not 0 < int(parts[3]) < 65536:
        shown = address.rpartition("@")[2]  # never a URL's password
        raise InvalidArgument(f"{shown!r} is not an address: write HOST:PORT or unix:PATH")
    host = parts[1] or parts[2]
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
