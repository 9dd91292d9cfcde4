"""The server behind the proxy: how it is reached, and what it says of its tools."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Final, TypeAlias

import httpx2
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client
from mcp.shared import inbound
from mcp.shared.exceptions import SessionNotFoundError
from mcp.shared.message import ClientMessageMetadata
from mcp.types import PROTOCOL_VERSION_META_KEY, JSONRPCError, JSONRPCMessage, JSONRPCRequest

from toollatch.errors import Unavailable
from toollatch_sidecar.hosts.mcp.messages import Json, Reply, Undelivered, is_stateless, object_at
from toollatch_sidecar.hosts.mcp.peer import Peer, Streams

Connect: TypeAlias = Callable[[], AbstractAsyncContextManager[Streams]]

_MOST_PAGES: Final = 1000
_CONNECT_SECONDS: Final = 30
_NO_CONNECTION: Final = (httpx2.ConnectError, httpx2.ConnectTimeout)


def by_command(command: Sequence[str]) -> AbstractAsyncContextManager[Streams]:
    """The server gets the environment that its client meant for it, without our tokens."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("TOOLLATCH_")}
    return stdio_client(StdioServerParameters(command=command[0], args=list(command[1:]), env=env))


@asynccontextmanager
async def by_url(url: str, headers: Mapping[str, str]) -> AsyncIterator[Streams]:
    timeout = httpx2.Timeout(None, connect=_CONNECT_SECONDS)  # the client decides on the rest
    limits = httpx2.Limits(max_connections=None)  # each open request holds one
    hooks = {"request": [_drop_empty_session]}
    client = httpx2.AsyncClient(headers=headers, timeout=timeout, limits=limits, event_hooks=hooks)
    transport = streamable_http_client(
        url, http_client=client, max_sse_event_size=None, keep_open_on_network_error=True
    )
    async with client, transport as streams:
        yield streams


async def _drop_empty_session(request: httpx2.Request) -> None:
    """The transport would send the ended session's id, even with a new `initialize`."""
    if request.headers.get(MCP_SESSION_ID) == "":
        del request.headers[MCP_SESSION_ID]


class _SessionEnded(Undelivered):
    pass


class Upstream(Peer):
    def __init__(self, streams: Streams) -> None:
        super().__init__(streams)
        self._version = ""  # from `initialize`, where there is one
        self._handshake: Json = {}  # that request's parameters
        self._sessions = 0
        self._renewing = asyncio.Lock()
        self.schemas: dict[str, Json] = {}  # of each tool's input
        self._listing = asyncio.Lock()

    def version_of(self, request: JSONRPCRequest) -> object:
        return self._version or object_at(request.params, "_meta").get(PROTOCOL_VERSION_META_KEY)

    async def forward(self, request: JSONRPCRequest) -> Reply:
        """A client on stdio cannot know that a session has ended, so the proxy begins another."""
        session = self._sessions
        reply = await super().forward(request)
        if request.method == "initialize":
            if not isinstance(reply, JSONRPCError) and not self._renewing.locked():
                self._version = str(reply.result.get("protocolVersion", ""))
                self._handshake = request.params or {}
        elif isinstance(reply, _SessionEnded) and await asyncio.shield(self._renew(session)):
            if request.method != "tools/call":
                return await super().forward(request)
            # It was judged by the old session's tools, and may rest on that session's state.
            reply.error.message = "The server's session had ended, so nothing ran. Call again."
        return reply

    def receive(self, reply: Reply, metadata: object) -> None:
        """An HTTP transport says, beside an error, why the request got no answer."""
        cause = getattr(metadata, "cause", None)
        if getattr(metadata, "error_type", None) is SessionNotFoundError:
            reply = _SessionEnded(**dict(reply))
        # With GET, the transport was trying to resume the stream of a request that had arrived.
        elif isinstance(cause, _NO_CONNECTION) and cause.request.method == "POST":
            reply = Undelivered(**dict(reply))
        self.deliver(reply)  # if nobody waits, its request was cancelled

    async def _renew(self, ended: int) -> bool:
        async with self._renewing:
            if self._sessions == ended:
                reply = await self.ask("initialize", self._handshake)
                if isinstance(reply, JSONRPCError):
                    return False
                if reply.result.get("protocolVersion") != self._version:
                    self.close()  # the proxy does not translate
                    return False
                await self.notify("notifications/initialized")
                self.schemas.clear()
                self._sessions += 1
        return True

    def learn_tools(self, page: Json) -> None:
        for tool in page.get("tools", ()):
            self.schemas[tool["name"]] = object_at(tool, "inputSchema")

    async def schema_of(self, name: str, request: JSONRPCRequest) -> Json | None:
        """A client may call a tool from a list that it has cached, so the proxy may have to ask."""
        if name in self.schemas:
            return self.schemas[name]
        meta = object_at(request.params, "_meta").copy()
        meta.pop("progressToken", None)
        params: Json = {"_meta": meta}
        async with self._listing:
            for _ in range(_MOST_PAGES):
                if name in self.schemas:
                    return self.schemas[name]
                reply = await self.ask("tools/list", params)
                if isinstance(reply, JSONRPCError):
                    raise Unavailable(f"the server did not list its tools: {reply.error.message}")
                self.learn_tools(reply.result)
                if (cursor := reply.result.get("nextCursor")) is None:
                    return self.schemas.get(name)
                params = {"_meta": meta, "cursor": cursor}
        raise Unavailable("the server's list of tools does not end")

    def _metadata(self, message: JSONRPCMessage) -> ClientMessageMetadata:
        if isinstance(message, JSONRPCRequest) and message.method == "initialize":
            return ClientMessageMetadata(headers={MCP_SESSION_ID: ""})
        if not (isinstance(message, JSONRPCRequest) and is_stateless(message)):
            version = {inbound.MCP_PROTOCOL_VERSION_HEADER: self._version}
            return ClientMessageMetadata(headers=version if self._version else None)
        params = message.params or {}
        headers = {
            inbound.MCP_PROTOCOL_VERSION_HEADER: str(params["_meta"][PROTOCOL_VERSION_META_KEY]),
            inbound.MCP_METHOD_HEADER: message.method,
        }
        name = params.get(inbound.NAME_BEARING_METHODS.get(message.method, "taskId"))
        if isinstance(name, str):
            headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
            if message.method == "tools/call" and (schema := self.schemas.get(name)):
                arguments = object_at(params, "arguments")
                headers |= inbound.mcp_param_headers(inbound.x_mcp_header_map(schema), arguments)
        return ClientMessageMetadata(headers=headers)
