"""One end of a relay: the client, or the server."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, TypeAlias

import anyio
from mcp import types
from mcp.shared.message import MessageMetadata, SessionMessage
from mcp.types import JSONRPCError, JSONRPCMessage, JSONRPCNotification, JSONRPCRequest, RequestId

from toollatch_sidecar.hosts.mcp.messages import Json, Reply, Undelivered, error

Streams: TypeAlias = tuple[Any, Any]  # to read and to write, as each of the SDK's transports gives


class Peer:
    """Sends messages, and hands each reply to whoever in the proxy waits for it."""

    def __init__(self, streams: Streams) -> None:
        self._incoming, self._outgoing = streams
        self._waiting: dict[RequestId | None, asyncio.Future[Reply]] = {}
        self.closed = False

    async def incoming(self) -> AsyncIterator[SessionMessage]:
        """Until it leaves. The transport itself reports whatever was no message."""
        with suppress(anyio.ClosedResourceError):
            async for item in self._incoming:
                if isinstance(item, SessionMessage):
                    yield item

    async def send(self, message: JSONRPCMessage) -> None:
        """A peer that has left is noticed by the loop that reads from it."""
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            await self._outgoing.send(SessionMessage(message, self._metadata(message)))

    async def notify(self, method: str, **params: object) -> None:
        await self.send(JSONRPCNotification(jsonrpc="2.0", method=method, params=params))

    async def forward(self, request: JSONRPCRequest) -> Reply:
        if self.closed:
            return Undelivered(**dict(_closed(request.id)))
        reply = self._waiting[request.id] = asyncio.Future[Reply]()
        try:
            await self.send(request)
            return await reply
        finally:
            del self._waiting[request.id]

    async def ask(self, method: str, params: Json) -> Reply:
        """Makes a request of the proxy's own."""
        id = f"toollatch-{secrets.token_hex(8)}"  # so that no relayed id is the same
        request = JSONRPCRequest(jsonrpc="2.0", id=id, method=method, params=params)
        try:
            return await self.forward(request)
        except asyncio.CancelledError:
            await self.notify("notifications/cancelled", requestId=id)
            raise

    def deliver(self, reply: Reply) -> bool:
        """False if the proxy does not wait for it."""
        waiter = self._waiting.get(reply.id)
        if waiter is not None and not waiter.done():
            waiter.set_result(reply)
        return waiter is not None

    def close(self) -> None:
        self.closed = True
        for id in self._waiting:
            self.deliver(_closed(id))

    def _metadata(self, message: JSONRPCMessage) -> MessageMetadata:
        """What an HTTP transport needs to know, beside the message."""
        raise NotImplementedError


def _closed(id: RequestId | None) -> JSONRPCError:
    return error(id, types.CONNECTION_CLOSED, "the connection closed before an answer came")
