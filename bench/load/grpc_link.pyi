from socket import socket

from bench.load.link import Link

class GrpcLink(Link):
    def __init__(self, connected: socket, token: str | None = None) -> None: ...
