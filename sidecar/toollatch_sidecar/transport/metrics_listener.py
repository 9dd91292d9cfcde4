"""The HTTP listener for metrics, in threads of its own, with the sidecar's TLS and tokens."""

import logging
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from typing import Any, Final

from prometheus_client import CollectorRegistry, MetricsHandler, ProcessCollector
from prometheus_client.registry import Collector

from toollatch.errors import Unauthenticated
from toollatch_sidecar.transport.access import Access

log = logging.getLogger(__name__)

_MOST_CONNECTIONS: Final = 16
_HEAD_SECONDS: Final = 10  # for a handshake and a request, however slowly they come
_TURN_SECONDS: Final = 0.1  # the same, when another connection waits for room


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
        self._room = threading.Semaphore(_MOST_CONNECTIONS)
        self._awaited: dict[socket.socket, float] = {}  # since when, until its request has come
        self._awaited_lock = threading.Lock()  # so that no descriptor is closed while it is cut off

    def process_request(self, request: Any, client_address: Any) -> None:
        while not self._room.acquire(timeout=_TURN_SECONDS):
            self._cut_off(_TURN_SECONDS)
        with self._awaited_lock:
            self._awaited[request] = time.monotonic()
        super().process_request(request, client_address)

    def service_actions(self) -> None:
        self._cut_off(_HEAD_SECONDS)

    def stop_awaiting(self, request: socket.socket) -> None:
        with self._awaited_lock:
            self._awaited.pop(request, None)

    def shutdown_request(self, request: Any) -> None:
        self.stop_awaiting(request)
        super().shutdown_request(request)
        self._room.release()

    def _cut_off(self, older_than: float) -> None:
        with self._awaited_lock:
            for request, since in self._awaited.items():
                if time.monotonic() - since >= older_than:
                    with suppress(OSError):  # under any TLS, which another thread is using
                        socket.socket.shutdown(request, socket.SHUT_RDWR)

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.debug("A request for metrics failed", exc_info=True)


class _Handler(MetricsHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        self.server.stop_awaiting(self.request)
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
