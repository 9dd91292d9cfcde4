"""Serves the methods and pages on HTTP, on the sidecar's own loop, socket and TLS."""

import socket
from collections.abc import Awaitable, Callable, Iterable, Mapping

import msgspec

from toollatch_sidecar.service.handlers import Methods
from toollatch_sidecar.transport.access import Access
from toollatch_sidecar.transport.addresses import address_of
from toollatch_sidecar.transport.http.application import Application, Page
from toollatch_sidecar.transport.http.openapi import describe_methods
from toollatch_sidecar.transport.http.origins import Origins
from toollatch_sidecar.transport.http.server import HttpServer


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
    application = Application(methods, pages, origins, access.authenticate)
    return HttpServer(sock, application, access.tls.context if access.tls else None).stop
