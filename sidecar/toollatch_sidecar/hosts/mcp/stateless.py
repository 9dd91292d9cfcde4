"""Requests over HTTP from version 2026-07-28 on. They have no session, and share one relay."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any, Final

import anyio
from mcp import types
from mcp.shared import inbound
from mcp.shared.message import ServerMessageMetadata, SessionMessage
from mcp.types import JSONRPCError, JSONRPCMessage, JSONRPCNotification, JSONRPCRequest
from pydantic import ValidationError
from sse_starlette import EventSourceResponse
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from toollatch_sidecar.hosts.mcp import messages
from toollatch_sidecar.hosts.mcp.messages import Reply, object_at
from toollatch_sidecar.hosts.mcp.peer import Streams

_SUBSCRIPTION_KEY: Final = "io.modelcontextprotocol/subscriptionId"
_QUIET_SECONDS: Final = 15  # then the response becomes a stream, which has pings
_MOST_QUEUED: Final = 1000  # notifications for a client that is not reading


class _Exchange:
    """One request. Different clients use the same ids, so the server is given a unique one."""

    def __init__(self, request: JSONRPCRequest, id: int) -> None:
        self.id, self.meta = request.id, object_at(request.params, "_meta")
        self.progress_token = self.meta.get("progressToken")
        self.queue: asyncio.Queue[JSONRPCMessage] = asyncio.Queue()
        request.id = id
        if self.progress_token is not None:
            self.meta["progressToken"] = id


class Exchanges:
    """Plays the client for a relay, which `start` runs until its server ends."""

    def __init__(self, start: Callable[[Streams, asyncio.Event], "asyncio.Task[None]"]) -> None:
        self._open: dict[object, _Exchange] = {}
        self._ids = itertools.count(1)
        self._to_relay, incoming = anyio.create_memory_object_stream[SessionMessage](float("inf"))
        self.server_left = asyncio.Event()
        self._relay = start((incoming, self), self.server_left)
        self._relay.add_done_callback(self._fail_all)

    async def serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = await _checked(http := Request(scope, receive))
        if isinstance(request, Response):
            return await request(scope, receive, send)
        id = next(self._ids)
        exchange = self._open[id] = _Exchange(request, id)
        if self._relay.done():
            self._fail_all(self._relay)
        metadata = ServerMessageMetadata(request_context=http)
        self._to_relay.send_nowait(SessionMessage(request, metadata))
        try:
            async with anyio.create_task_group() as group:
                group.start_soon(_cancel_on_disconnect, receive, group.cancel_scope)
                response = await _response(exchange)
                await response(scope, anyio.sleep_forever, send)  # type: ignore[arg-type]
                group.cancel_scope.cancel()
        finally:
            if self._open.pop(id, None):  # to close the stream is how a client cancels
                cancel = JSONRPCNotification(
                    jsonrpc="2.0", method="notifications/cancelled", params={"requestId": id}
                )
                self._to_relay.send_nowait(SessionMessage(cancel))

    async def send(self, item: SessionMessage) -> None:
        """From the relay. What names no request is dropped: it may be meant for another client."""
        message = item.message
        if isinstance(message, Reply):
            if exchange := self._open.pop(message.id, None):
                message.id = exchange.id
                _restore_subscription(getattr(message, "result", None), exchange)
                exchange.queue.put_nowait(message)
        elif isinstance(message, JSONRPCNotification) and (params := message.params):
            id = params.get("progressToken", object_at(params, "_meta").get(_SUBSCRIPTION_KEY))
            exchange = self._open.get(id) if isinstance(id, int) else None
            if exchange and exchange.queue.qsize() < _MOST_QUEUED:
                if "progressToken" in params:
                    params["progressToken"] = exchange.progress_token
                _restore_subscription(params, exchange)
                exchange.queue.put_nowait(message)

    def _fail_all(self, _relay: object) -> None:
        self.server_left.set()
        while self._open:
            _, exchange = self._open.popitem()
            problem = "the server behind toollatch has ended"
            exchange.queue.put_nowait(messages.error(exchange.id, types.CONNECTION_CLOSED, problem))


def _restore_subscription(body: Any, exchange: _Exchange) -> None:
    if _SUBSCRIPTION_KEY in (meta := object_at(body, "_meta")):
        meta[_SUBSCRIPTION_KEY] = exchange.id


async def _checked(http: Request) -> JSONRPCRequest | Response:
    if http.method != "POST":
        return Response(status_code=405, headers={"allow": "POST"})
    request = None
    with suppress(ValidationError):
        request = types.jsonrpc_message_adapter.validate_json(await http.body(), by_name=False)
    if isinstance(request, JSONRPCNotification):
        return Response(status_code=202)  # this version has none that a server acts on
    if not isinstance(request, JSONRPCRequest):
        problem = "the body is not one JSON-RPC request"
        return _json(messages.error(None, types.INVALID_REQUEST, problem))
    if header := inbound.find_duplicated_routing_header(http.headers.items()):
        return _json(messages.error(request.id, types.HEADER_MISMATCH, f"{header} is given twice"))
    body = {"method": request.method, "params": request.params}
    route = inbound.classify_inbound_request(body, headers=http.headers)
    if isinstance(route, inbound.InboundLadderRejection):
        return _json(messages.error(request.id, route.code, route.message, data=route.data))
    return request


async def _cancel_on_disconnect(receive: Receive, scope: anyio.CancelScope) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    scope.cancel()


async def _response(exchange: _Exchange) -> Response:
    first = None
    with anyio.move_on_after(_QUIET_SECONDS):
        first = await exchange.queue.get()
    if isinstance(first, Reply):
        return _json(first)

    async def events() -> AsyncIterator[dict[str, str]]:
        message = first or await exchange.queue.get()
        while True:
            yield {"event": "message", "data": _text(message)}
            if not isinstance(message, JSONRPCNotification):
                return
            message = await exchange.queue.get()

    return EventSourceResponse(events())


def _json(reply: Reply) -> Response:
    code = reply.error.code if isinstance(reply, JSONRPCError) else 0
    status = inbound.ERROR_CODE_HTTP_STATUS.get(code, 200)
    return Response(_text(reply), status, media_type="application/json")


def _text(message: JSONRPCMessage) -> str:
    return message.model_dump_json(by_alias=True, exclude_unset=True)
