"""The server behind the proxy: how it is reached, and what it says of its tools."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Final, TypeAlias

import httpx2
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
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


def by_command(command: Sequence[str]) -> Connect:
    """The server gets the environment that its client meant for it, without our tokens."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("TOOLLATCH_")}
    parameters = StdioServerParameters(command=command[0], args=list(command[1:]), env=env)
    return lambda: stdio_client(parameters)


def by_url(url: str, headers: Mapping[str, str]) -> Connect:
    @asynccontextmanager
    async def connect() -> AsyncIterator[Streams]:
        timeout = httpx2.Timeout(None, connect=_CONNECT_SECONDS)  # the client decides on the rest
        limits = httpx2.Limits(max_connections=None)  # each open request holds one
        async with (
            httpx2.AsyncClient(headers=headers, timeout=timeout, limits=limits) as client,
            streamable_http_client(
                url, http_client=client, max_sse_event_size=None, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

    return connect


class Upstream(Peer):
    def __init__(self, streams: Streams) -> None:
        super().__init__(streams)
        self._version = ""  # from `initialize`, where there is one
        self._tools: dict[str, Json] = {}  # each one's input schema
        self._listing = asyncio.Lock()

    def version_of(self, request: JSONRPCRequest) -> object:
        return self._version or object_at(request.params, "_meta").get(PROTOCOL_VERSION_META_KEY)

    async def forward(self, request: JSONRPCRequest) -> Reply:
        reply = await super().forward(request)
        if request.method == "initialize" and not isinstance(reply, JSONRPCError):
            self._version = str(reply.result.get("protocolVersion", ""))
        return reply

    def receive(self, reply: Reply, metadata: object) -> None:
        """An HTTP transport says, beside an error, why the request got no answer."""
        cause = getattr(metadata, "cause", None)
        ended = getattr(metadata, "error_type", None) is SessionNotFoundError
        # With GET, the transport was trying to resume the stream of a request that had arrived.
        if ended or (isinstance(cause, _NO_CONNECTION) and cause.request.method == "POST"):
            reply = Undelivered(**dict(reply))
        self.deliver(reply)  # if nobody waits, its request was cancelled
        if ended:  # so does the client's session, and the client begins another
            self.close()

    def learn_tools(self, page: Json) -> None:
        for tool in page.get("tools", ()):
            self._tools[tool["name"]] = object_at(tool, "inputSchema")

    def forget_tools(self) -> None:
        self._tools = {}

    async def schema_of(self, name: str, request: JSONRPCRequest) -> Json | None:
        """A client may call a tool from a list that it has cached, so the proxy may have to ask."""
        if name in self._tools:
            return self._tools[name]
        meta = object_at(request.params, "_meta").copy()
        meta.pop("progressToken", None)
        params: Json = {"_meta": meta}
        async with self._listing:
            for _ in range(_MOST_PAGES):
                if name in self._tools:
                    return self._tools[name]
                reply = await self.ask("tools/list", params)
                if isinstance(reply, JSONRPCError):
                    raise Unavailable(f"the server did not list its tools: {reply.error.message}")
                self.learn_tools(reply.result)
                if (cursor := reply.result.get("nextCursor")) is None:
                    return self._tools.get(name)
                params = {"_meta": meta, "cursor": cursor}
        raise Unavailable("the server's list of tools does not end")

    def _metadata(self, message: JSONRPCMessage) -> ClientMessageMetadata:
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
            if message.method == "tools/call" and (schema := self._tools.get(name)):
                arguments = object_at(params, "arguments")
                headers |= inbound.mcp_param_headers(inbound.x_mcp_header_map(schema), arguments)
        return ClientMessageMetadata(headers=headers)
