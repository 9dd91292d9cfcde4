"""Connections to `host:port` or `unix:PATH`."""

import socket
from ipaddress import ip_address

from bench.load.script import LoadError


def connect(address: str) -> socket.socket:
    try:
        if address.startswith("unix:"):
            return _connect_unix(address.removeprefix("unix:").removeprefix("//"))
        host, _, port = address.rpartition(":")
        if not (host and port.isdecimal() and int(port) < 1 << 16):
            raise LoadError(f"{address!r} is neither HOST:PORT nor unix:PATH")
        connected = socket.create_connection((host.strip("[]"), int(port)), timeout=10)
    except OSError as error:
        raise LoadError(f"cannot connect to {address}: {error.strerror or error}") from None
    connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return connected


def is_local(connected: socket.socket) -> bool:
    return connected.family == socket.AF_UNIX or ip_address(connected.getpeername()[0]).is_loopback


def _connect_unix(path: str) -> socket.socket:
    with socket.socket(socket.AF_UNIX) as attempt:
        attempt.connect(path)
        return attempt.dup()
