"""Addresses to listen on, and sole ownership of them."""

import errno
import fcntl
import ipaddress
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from toollatch.errors import FailedPrecondition, InvalidArgument


@dataclass(frozen=True)
class TcpAddress:
    host: str  # always an IP address
    port: int

    @property
    def local(self) -> bool:
        return ipaddress.ip_address(self.host).is_loopback

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class UnixAddress:
    path: Path
    local = True

    def __str__(self) -> str:
        return f"unix:{self.path}"


Address = TcpAddress | UnixAddress


def parse_address(text: str) -> Address:
    """Reads `HOST:PORT`, a bare loopback `PORT` or `unix:PATH`."""
    if text.startswith("unix:") and (path := text.removeprefix("unix:").removeprefix("//")):
        return UnixAddress(Path(path).absolute())
    host, _, port = text.rpartition(":") if ":" in text else ("127.0.0.1", "", text)
    if not host or "/" in host or not port.isdecimal() or len(port) > 5 or int(port) > 65535:
        raise InvalidArgument("write HOST:PORT, such as 127.0.0.1:50051, or unix:PATH")
    try:
        found = socket.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InvalidArgument(f"there is no host named {host!r}") from None
    # One IP address, IPv4 first. Given a name, grpcio settles for whichever of its addresses is
    # free, so two sidecars could both be at localhost:50051.
    *_, endpoint = min(found, key=lambda entry: entry[0])
    return TcpAddress(str(endpoint[0]), int(port))


def address_of(sock: socket.socket) -> Address:
    name = sock.getsockname()
    return UnixAddress(Path(name)) if sock.family == socket.AF_UNIX else TcpAddress(*name[:2])


def target_of(sock: socket.socket) -> str:
    """Its address as gRPC writes it."""
    if sock.family != socket.AF_UNIX:
        return str(address_of(sock))
    name = sock.getsockname()
    return f"unix:{quote(name)}" if isinstance(name, str) else f"unix-abstract:{name[1:].decode()}"


@contextmanager
def claim(address: Address, option: str) -> Iterator[socket.socket]:
    """A listening socket, or an error that leaves the address's present owner undisturbed."""
    with ExitStack() as held:
        try:
            if isinstance(address, UnixAddress):
                sock = _bind_unix(address.path, held)
            else:
                sock = held.enter_context(_bind_tcp(address))
        except OSError as error:
            cause = error.strerror or str(error)
            if error.errno in (errno.EADDRINUSE, errno.EWOULDBLOCK):
                cause = "it is already in use, perhaps by another sidecar"
            raise FailedPrecondition(
                f"cannot listen on {address}: {cause}. Give {option} another address"
            ) from None
        yield sock


def _bind_tcp(address: TcpAddress) -> socket.socket:
    return socket.create_server(
        (address.host, address.port),
        family=socket.AF_INET6 if ":" in address.host else socket.AF_INET,
        backlog=socket.SOMAXCONN,
        dualstack_ipv6=address.host == "::",
    )


def _bind_unix(path: Path, held: ExitStack) -> socket.socket:
    if path.exists() and not path.is_socket():
        raise OSError("a file that is not a socket is there")
    # The lock file stays: removing it would let two sidecars lock two files of the same name.
    lock = held.enter_context(path.with_name(f"{path.name}.lock").open("a"))
    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    if path.is_socket() and _is_abandoned(path):
        path.unlink()
    sock = held.enter_context(socket.socket(socket.AF_UNIX))
    sock.bind(str(path))
    held.callback(path.unlink, missing_ok=True)
    sock.listen(socket.SOMAXCONN)
    return sock


def _is_abandoned(path: Path) -> bool:
    """Other programs do not take our lock, so ask the socket itself."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(str(path)) == errno.ECONNREFUSED
