"""Serves Prometheus metrics, with the sidecar's TLS and tokens."""

import asyncio
import gzip
import socket
from typing import Any, Final
from urllib.parse import parse_qs

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.exposition import choose_encoder, gzip_accepted
from prometheus_client.registry import Collector

from toollatch.errors import Unauthenticated
from toollatch_sidecar.transport.access import Access
from toollatch_sidecar.transport.http.server import HttpServer, respond

_MOST_CONNECTIONS: Final = 16


def serve_metrics(sock: socket.socket, collector: Collector, access: Access) -> HttpServer:
    registry = CollectorRegistry(auto_describe=True)  # or `name[]` would find none of ours
    registry.register(collector)
    ProcessCollector(registry=registry)

    async def application(scope: Any, receive: Any, send: Any) -> None:
        """prometheus_client's own would format the metrics in the loop, and hold up verdicts."""
        headers = dict(scope["headers"])
        try:
            if access.authenticate:
                access.authenticate(headers.get(b"authorization", b""), "/metrics")
        except Unauthenticated as error:
            challenge = b"www-authenticate", b"Bearer"
            return await respond(send, 401, b"text/plain", f"{error}\n".encode(), challenge)
        encode, content_type = choose_encoder(headers.get(b"accept", b"").decode("latin-1"))
        names = parse_qs(scope["query_string"].decode("latin-1")).get("name[]")
        wanted = registry.restricted_registry(names) if names else registry
        body, more = await asyncio.to_thread(encode, wanted), []
        if gzip_accepted(headers.get(b"accept-encoding", b"").decode("latin-1")):
            body = await asyncio.to_thread(gzip.compress, body)
            more = [(b"content-encoding", b"gzip")]
        await respond(send, 200, content_type.encode(), body, *more)

    return HttpServer(
        sock, application, access.tls.context if access.tls else None, _MOST_CONNECTIONS
    )
