"""Where a sidecar is, and how to open a channel to it."""

import ipaddress
import re
import socket
from types import ModuleType
from typing import Any, Final, TypeAlias
from urllib.parse import unquote

from toollatch.client.tls import TLS
from toollatch.errors import InvalidArgument

SocketAddress: TypeAlias = tuple[socket.AddressFamily, str | tuple[str, int]]

_OPTIONS: Final = (
    ("grpc.max_receive_message_length", -1),
    # The default backoff would keep an agent waiting for seconds after the sidecar is back.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 200),
    # Notices a peer that vanished, and pings no more often than gRPC servers allow.
    ("grpc.keepalive_time_ms", 300_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.service_config_disable_resolution", 1),  # or DNS could say which calls to repeat
    ("grpc.use_local_subchannel_pool", 1),  # a forked child must not find its parent's connection
)
_HOST_AND_PORT: Final = re.compile(r"(?:\[([\w:.%]+)\]|([\w.-]+)):(\d{1,5})")


class Endpoint:
    def __init__(self, address: str, token: str | None, tls: TLS | None, insecure: bool) -> None:
        self.address = address
        self.sockets = local_sockets(address)  # empty for another machine
        self._tls = tls
        if tls is not None and not isinstance(tls, TLS):
            raise InvalidArgument("tls takes TLS(), or TLS(ca=...) for a private authority")
        self.authorization: bytes | None = None
        if token := (token or "").strip():
            if not (token.isascii() and token.isprintable()):
                raise InvalidArgument("a token is one line of ASCII text")
            if not (self.sockets or tls or insecure):
                raise InvalidArgument(
                    f"the token would travel to {address} in clear: use TLS, or ask for "
                    "insecure where a service mesh encrypts the connection"
                )
            self.authorization = f"Bearer {token}".encode()

    def open(self, api: ModuleType, retries: bool = False) -> Any:
        """A channel from `grpc` or `grpc.aio`. It connects when it is first used.

        With `retries`, grpcio repeats a call that its peer has not acted on, as after GOAWAY.
        """
        import grpc  # slow to import, and a client on this machine does without

        # A proxy from the environment would carry local traffic, token and all, off the machine.
        proxy = ("grpc.enable_http_proxy", int(not self.sockets))
        options = (*_OPTIONS, proxy, ("grpc.enable_retries", int(retries)))
        if self._tls is None:
            return api.insecure_channel(self.address, options)
        credentials = grpc.ssl_channel_credentials(self._tls.ca, self._tls.key, self._tls.cert)
        return api.secure_channel(self.address, credentials, options)


def local_sockets(address: str) -> list[SocketAddress]:
    """Where to connect, in turn, if the address is on this machine. No name is looked up."""
    scheme, _, name = address.partition(":")
    if scheme == "unix":
        return [(socket.AF_UNIX, unquote(name.removeprefix("//")))]
    if scheme == "unix-abstract":
        return [(socket.AF_UNIX, f"\0{unquote(name)}")]
    if scheme in ("dns", "ipv4", "ipv6"):
        return []
    parts = _HOST_AND_PORT.fullmatch(address)
    if parts is None or not 0 < (port := int(parts[3])) < 65536:
        shown = address.rpartition("@")[2]  # never a URL's password
        raise InvalidArgument(f"{shown!r} is not an address: write HOST:PORT or unix:PATH")
    host = parts[1] or parts[2]
    if host.lower() == "localhost":
        return [(socket.AF_INET, ("127.0.0.1", port)), (socket.AF_INET6, ("::1", port))]
    try:
        ip = ipaddress.ip_address(host)
    except ValueError:
        return []
    family = socket.AF_INET if ip.version == 4 else socket.AF_INET6
    return [(family, (host, port))] if ip.is_loopback else []
