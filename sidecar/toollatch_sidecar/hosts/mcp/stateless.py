"""Requests over HTTP from version 2026-07-28 on. They have no session, and share one relay."""

import asyncio
import itertools
import math
from collections.abc import Awaitable, Callable
from typing import Any, Final

import anyio
from mcp import MCPError
from mcp.server.context import ServerRequestContext
from mcp.shared.inbound import ERROR_CODE_HTTP_STATUS
from mcp.shared.message import ServerMessageMetadata, SessionMessage
from mcp.types import (
    CONNECTION_CLOSED,
    JSONRPCError,
    JSONRPCNotification,
    JSONRPCRequest,
    JSONRPCResponse,
    Notification,
)

from toollatch_sidecar.hosts.mcp import messages
from toollatch_sidecar.hosts.mcp.messages import Json, Reply, object_at
from toollatch_sidecar.hosts.mcp.peer import Streams

STATUS: Final = "toollatch.status"  # in a request's scope: the HTTP status that its error calls for
_SUBSCRIPTION_KEY: Final = "io.modelcontextprotocol/subscriptionId"
_MOST_QUEUED: Final = 1000  # notifications for a client that is not reading


class Exchanges:
    """Plays the client for one relay. Clients may use the same ids, so it gives out its own."""

    def __init__(self) -> None:
        self._open: dict[object, asyncio.Queue[Reply | JSONRPCNotification]] = {}
        self._ids = itertools.count(1)
        self._to_relay, self._incoming = anyio.create_memory_object_stream[SessionMessage](math.inf)
        self.server_left = asyncio.Event()

    async def run(self, relay: Callable[[Streams, asyncio.Event], Awaitable[None]]) -> None:
        """Until the server ends."""
        await relay((self._incoming, self), self.server_left)
        self.server_left.set()
        while self._open:
            _, queue = self._open.popitem()
            problem = "the server behind toollatch has ended"
            queue.put_nowait(messages.error(None, CONNECTION_CLOSED, problem))

    async def answer(self, context: ServerRequestContext[Any, Any]) -> Json:
        id, params = next(self._ids), dict(context.params or {})
        http: Any = context.request
        meta = object_at(params, "_meta")
        if (progress_token := meta.get("progressToken")) is not None:
            meta["progressToken"] = id
        queue = self._open[id] = asyncio.Queue()
        request = JSONRPCRequest(jsonrpc="2.0", id=id, method=context.method, params=params)
        metadata = ServerMessageMetadata(request_context=http)
        self._to_relay.send_nowait(SessionMessage(request, metadata))
        try:
            while isinstance(message := await queue.get(), JSONRPCNotification):
                body = _with_subscription(message.params or {}, context.request_id)
                if "progressToken" in body:
                    body["progressToken"] = progress_token
                notification: Any = Notification[Json, str](method=message.method, params=body)
                await context.session.send_notification(notification, context.request_id)
        finally:
            if self._open.pop(id, None):  # to close the stream is how a client cancels
                cancel = JSONRPCNotification(
                    jsonrpc="2.0", method="notifications/cancelled", params={"requestId": id}
                )
                self._to_relay.send_nowait(SessionMessage(cancel))
        if isinstance(message, JSONRPCError):
            http.scope[STATUS] = ERROR_CODE_HTTP_STATUS.get(message.error.code)
            raise MCPError.from_error_data(message.error)
        return _with_subscription(message.result, context.request_id)

    async def send(self, item: SessionMessage) -> None:
        """From the relay. What names no request is dropped: it may be meant for another client."""
        message = item.message
        if isinstance(message, JSONRPCResponse | JSONRPCError):
            if queue := self._open.pop(message.id, None):
                queue.put_nowait(message)
        elif isinstance(message, JSONRPCNotification) and (params := message.params):
            id = params.get("progressToken", object_at(params, "_meta").get(_SUBSCRIPTION_KEY))
            queue = self._open.get(id) if isinstance(id, int) else None
            if queue and queue.qsize() < _MOST_QUEUED:
                queue.put_nowait(message)


def _with_subscription(body: Json, id: object) -> Json:
    if _SUBSCRIPTION_KEY in (meta := object_at(body, "_meta")):
        meta[_SUBSCRIPTION_KEY] = id
    return body
