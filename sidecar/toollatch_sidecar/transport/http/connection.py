"""One HTTP connection: how long its client may keep it waiting, and how many bytes it holds."""

import asyncio
import math
import re
import time
from collections.abc import Callable
from typing import Any, Final

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

KEEP_ALIVE: Final = 120  # seconds: longer than clients keep one, so that they close it first
_HEAD_SECONDS: Final = 10  # for a handshake, and for a request's headers
_BODY_SECONDS: Final = 30  # to send a request, and to read a reply
_MAX_HEAD_BYTES: Final = 64 << 10
_MOST_HEADERS: Final = 200
_MOST_PIPELINED: Final = 16
_H2C_OFFER: Final = re.compile(rb"\r\nupgrade: *h2c(?=\r\n|$)", re.IGNORECASE)


class HttpConnection(HttpToolsProtocol):
    """uvicorn's, which sets no limit on a request's headers, its time or those that follow it.

    It also drops the body of a request that offers to move to HTTP/2, as Java's own client does.
    """

    # With these in its __dict__ too, it would have so many keys that every lookup would be slower.
    __slots__ = ("_count", "_head_bytes", "_received", "_running", "closed", "since", "wire")
    wire: asyncio.Transport  # the socket's own transport, below the TLS layer if there is one

    def __init__(self, count: Callable[[int], None], *arguments: Any) -> None:
        """`count` is told of each number of bytes that the connection comes to hold."""
        super().__init__(*arguments)
        self.closed = asyncio.Event()
        self.since = time.monotonic()  # when it began to wait for its client
        self._count = count
        self._running: RequestResponseCycle | None = None  # `cycle` is the last of a pipeline
        self._received = 0  # of requests that have no answer yet
        self._head_bytes = 0  # received since the last reply, or the last piece of a body

    @property
    def time_allowed(self) -> float:
        """The seconds that its client has, from `since`. No limit while the application works."""
        if (cycle := self._running) and not cycle.response_complete:
            return _BODY_SECONDS if cycle.more_body or self.flow.write_paused else math.inf
        if self.held > self._received:  # a reply is unread
            return _BODY_SECONDS
        return KEEP_ALIVE if cycle and not self._received else _HEAD_SECONDS

    @property
    def held(self) -> int:
        transports = {self.wire, self.transport or self.wire}
        return self._received + sum(each.get_write_buffer_size() for each in transports)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self.wire = getattr(self, "wire", transport)  # data can come before the server has set it
        super().connection_made(transport)

    def data_received(self, data: bytes | memoryview) -> None:
        if self._head_bytes > _MAX_HEAD_BYTES:
            return self.send_400_response("The request's headers are over 64 KiB.")
        if not self._received:
            self.since = time.monotonic()
        self._head_bytes += len(data)
        self._received += len(data)
        if b"h2c" in (data := bytes(data)) and not (self.cycle and self.cycle.more_body):
            head, end, body = data.partition(b"\r\n\r\n")
            data = _H2C_OFFER.sub(b"", head) + end + body
        super().data_received(data)
        if len(self.headers or ()) > _MOST_HEADERS or len(self.pipeline) > _MOST_PIPELINED:
            self.wire.abort()  # parsed, they take far more memory than their bytes did
        self._count(len(data))

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        if not self.pipeline:
            self._running = self.cycle

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        self._head_bytes, self.since = 0, time.monotonic()
        if self.pipeline:
            self._running = self.pipeline[-1][0]
        else:
            self._received = 0
        super().on_response_complete()
        self._count(self.wire.get_write_buffer_size())

    def pause_writing(self) -> None:
        self.since = time.monotonic()
        super().pause_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        self.cycle = self._running or self.cycle  # the one to tell that its client has gone
        super().connection_lost(exc)
        self._unset_keepalive_if_required()  # after a reset, the timer would keep all this alive
        self.pipeline.clear()
        self.closed.set()
