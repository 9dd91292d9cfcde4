"""Runs the application under uvicorn, on the sidecar's own loop, socket and TLS."""

import logging
import re
import socket
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Final

import msgspec
import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from toollatch_sidecar.service.handlers import Methods
from toollatch_sidecar.transport.access import Access
from toollatch_sidecar.transport.addresses import address_of
from toollatch_sidecar.transport.http.application import Application, Page
from toollatch_sidecar.transport.http.openapi import describe_methods
from toollatch_sidecar.transport.http.origins import Origins

_MAX_HEAD_BYTES: Final = 64 << 10
_H2C_OFFER: Final = re.compile(rb"\r\nupgrade: *h2c(?=\r\n|$)", re.IGNORECASE)
_KEEP_ALIVE: Final = 120  # seconds: longer than clients keep one, so that they close it first


class _Connection(HttpToolsProtocol):
    """Mends two things in uvicorn.

    It sets no limit on headers, which are read before any token is checked. And it drops the body
    of a request that offers to move to HTTP/2, as those of Java's own client do.
    """

    _head_bytes = 0  # received since the last reply, or the last piece of a body

    def data_received(self, data: bytes) -> None:
        if self._head_bytes > _MAX_HEAD_BYTES:
            return self.send_400_response("The request's headers are over 64 KiB.")
        self._head_bytes += len(data)
        if b"h2c" in data and not (self.cycle and self.cycle.more_body):
            head, end, body = data.partition(b"\r\n\r\n")
            data = _H2C_OFFER.sub(b"", head) + end + body
        super().data_received(data)

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        self._head_bytes = 0
        super().on_response_complete()


async def serve_http(
    sock: socket.socket,
    methods: Methods,
    access: Access,
    hosts: Iterable[str] = (),
    pages: Mapping[str, Page] | None = None,
) -> Callable[[float], Awaitable[None]]:
    """Gives the function that stops it, once requests in flight end or have had that long."""
    openapi = msgspec.json.format(msgspec.json.encode(describe_methods(methods)))
    pages = {"/openapi.json": Page("application/json", openapi), **(pages or {})}
    origins = Origins(address_of(sock), access, hosts)
    config = uvicorn.Config(
        Application(methods, pages, origins, access.authenticate),
        http=_Connection,
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        log_level=logging.ERROR,  # or any caller could fill the log with warnings
        access_log=False,
        proxy_headers=False,
        backlog=socket.SOMAXCONN,
        timeout_keep_alive=_KEEP_ALIVE,
    )
    config.load()
    config.ssl = access.tls.context if access.tls else None
    server = uvicorn.Server(config)
    server.lifespan = config.lifespan_class(config)
    await server.startup([sock])  # `Server.serve` would take over the signals

    async def stop(grace: float) -> None:
        config.timeout_graceful_shutdown = round(grace)
        await server.shutdown()

    return stop
