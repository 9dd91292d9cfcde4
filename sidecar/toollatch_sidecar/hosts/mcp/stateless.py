"""Requests over HTTP from version 2026-07-28 on. They have no session, and share one relay.

The SDK's server checks each request, streams its response, and cancels it if its client leaves.
"""

import asyncio
import itertools
from collections.abc import Callable
from typing import Any, Final

import anyio
from mcp import MCPError
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.inbound import ERROR_CODE_HTTP_STATUS
from mcp.shared.message import ServerMessageMetadata, SessionMessage
from mcp.types import CONNECTION_CLOSED, JSONRPCError, JSONRPCNotification, JSONRPCRequest
from starlette.types import Message, Receive, Scope, Send

from toollatch.bounds import MAX_REQUEST_BYTES
from toollatch_sidecar.hosts.mcp import messages
from toollatch_sidecar.hosts.mcp.messages import Json, Reply, object_at
from toollatch_sidecar.hosts.mcp.peer import Streams

_SUBSCRIPTION_KEY: Final = "io.modelcontextprotocol/subscriptionId"
_MOST_QUEUED: Final = 1000  # notifications for a client that is not reading
_STATUS: Final = "toollatch.status"  # a key of a request's scope


class Exchanges:
    """Plays the client for a relay, which `start` runs until its server ends."""

    def __init__(self, start: Callable[[Streams, asyncio.Event], "asyncio.Task[None]"]) -> None:
        self._start = start
        self._relay: asyncio.Task[None] | None = None
        self._open: dict[object, asyncio.Queue[Reply | JSONRPCNotification]] = {}
        self._ids = itertools.count(1)  # different clients use the same ids and progress tokens
        server = Server("toollatch")
        server.middleware = [self._answer]
        self.manager = StreamableHTTPSessionManager(server, max_request_body_size=MAX_REQUEST_BYTES)

    async def serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        """The SDK gives some errors a 200, but only a 400 makes a client try an older version."""

        async def send_with_status(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["status"] = scope.get(_STATUS, message["status"])
            await send(message)

        await self.manager.handle_request(scope, receive, send_with_status)

    async def send(self, item: SessionMessage) -> None:
        """From the relay. What names no request is dropped: it may be meant for another client."""
        message = item.message
        if isinstance(message, JSONRPCNotification):
            params = message.params or {}
            id = params.get("progressToken", object_at(params, "_meta").get(_SUBSCRIPTION_KEY))
            if isinstance(id, int) and id in self._open and self._open[id].qsize() < _MOST_QUEUED:
                self._open[id].put_nowait(message)
        elif not isinstance(message, JSONRPCRequest) and message.id in self._open:
            self._open.pop(message.id).put_nowait(message)

    async def _answer(self, ctx: Any, call_next: object) -> Json:
        if self._relay is None or self._relay.done() or self._server_left.is_set():
            self._to_relay, inbox = anyio.create_memory_object_stream[SessionMessage](float("inf"))
            self._server_left: asyncio.Event = asyncio.Event()
            self._relay = self._start((inbox, self), self._server_left)
        relay, to_relay, id = self._relay, self._to_relay, next(self._ids)
        queue = self._open[id] = asyncio.Queue()

        def fail(_relay: object) -> None:
            problem = "the server behind toollatch has ended"
            queue.put_nowait(messages.error(id, CONNECTION_CLOSED, problem))

        if (token := ctx.params["_meta"].get("progressToken")) is not None:
            ctx.params["_meta"]["progressToken"] = id
        request = JSONRPCRequest(jsonrpc="2.0", id=id, method=ctx.method, params=ctx.params)
        metadata = ServerMessageMetadata(request_context=ctx.request)
        to_relay.send_nowait(SessionMessage(request, metadata))
        relay.add_done_callback(fail)
        try:
            while isinstance(message := await queue.get(), JSONRPCNotification):
                if "progressToken" in (params := message.params or {}):
                    params["progressToken"] = token
                _restore_subscription(params, ctx.request_id)
                await ctx.session.send_notification(message, ctx.request_id)
        finally:
            relay.remove_done_callback(fail)
            if self._open.pop(id, None):
                cancel = JSONRPCNotification(
                    jsonrpc="2.0", method="notifications/cancelled", params={"requestId": id}
                )
                to_relay.send_nowait(SessionMessage(cancel))
        if isinstance(message, JSONRPCError):
            ctx.request.scope[_STATUS] = ERROR_CODE_HTTP_STATUS.get(message.error.code, 200)
            raise MCPError.from_jsonrpc_error(message)
        _restore_subscription(message.result, ctx.request_id)
        return message.result


def _restore_subscription(body: Json, id: object) -> None:
    if _SUBSCRIPTION_KEY in (meta := object_at(body, "_meta")):
        meta[_SUBSCRIPTION_KEY] = id
