"""The HTTP listener for metrics, in threads of its own, with the sidecar's TLS and tokens."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from typing import Any

from prometheus_client import CollectorRegistry, MetricsHandler, ProcessCollector
from prometheus_client.registry import Collector

from toollatch.errors import Unauthenticated
from toollatch_sidecar.transport.access import Access

log = logging.getLogger(__name__)


class _Server(ThreadingHTTPServer):
    def __init__(self, sock: socket.socket, collector: Collector, access: Access) -> None:
        registry = CollectorRegistry()
        registry.register(collector)
        ProcessCollector(registry=registry)
        super().__init__(("", 0), _Handler.factory(registry), bind_and_activate=False)
        self.socket.close()
        self.socket = sock
        if access.tls:  # shake hands in the request's thread, where a slow peer holds up nobody
            self.socket = access.tls.context.wrap_socket(
                sock, server_side=True, do_handshake_on_connect=False
            )
        self.authenticate = access.authenticate

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.debug("A request for metrics failed", exc_info=True)


class _Handler(MetricsHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        try:
            if self.server.authenticate:
                header = self.headers.get("Authorization", "")
                self.server.authenticate(header.encode(), "/metrics")
        except Unauthenticated as error:
            self.send_response(HTTPStatus.UNAUTHORIZED)
            self.send_header("WWW-Authenticate", "Bearer")
            self.end_headers()
            self.wfile.write(f"{error}\n".encode())
        else:
            super().do_GET()


@contextmanager
def serving_metrics(sock: socket.socket, collector: Collector, access: Access) -> Iterator[None]:
    with _Server(sock, collector, access) as server:
        threading.Thread(target=server.serve_forever, args=[0.1], name="metrics").start()
        try:
            yield
        finally:
            server.shutdown()
