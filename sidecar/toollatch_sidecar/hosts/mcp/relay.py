"""Carries one client's messages to one server, and back. The two agree on a version themselves."""

import asyncio
import logging
from collections.abc import Mapping
from functools import partial
from typing import Any, Final

import anyio
from mcp import types
from mcp.types import JSONRPCError, JSONRPCNotification, JSONRPCRequest, RequestId

from toollatch.errors import InvalidArgument, LatchError
from toollatch_sidecar.hosts.mcp import messages
from toollatch_sidecar.hosts.mcp.calls import ToolCalls
from toollatch_sidecar.hosts.mcp.conversations import Conversations
from toollatch_sidecar.hosts.mcp.downstream import Downstream
from toollatch_sidecar.hosts.mcp.messages import Reply, object_at
from toollatch_sidecar.hosts.mcp.peer import Streams
from toollatch_sidecar.hosts.mcp.upstream import Upstream

log = logging.getLogger(__name__)

_LAST_REPLIES_SECONDS: Final = 1.0  # clients wait two seconds for a server to end


class Relay:
    def __init__(self, client: Streams, server: Streams, conversations: Conversations) -> None:
        self._client = Downstream(client)
        self._server = Upstream(server)
        self._conversations = conversations
        self._calls = ToolCalls(self._client, self._server)
        self._serving: dict[RequestId, asyncio.Task[None]] = {}

    async def run(self, server_left: asyncio.Event) -> None:
        """Until either end leaves. Every call that is still open then becomes unknown."""
        loops = (self._read_client(), self._read_server(), self._client.watch_tools())
        tasks = [asyncio.create_task(loop) for loop in loops]
        try:
            ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if tasks[0] in ended:
                self._client.close()
            else:
                server_left.set()  # before its client hears so, and tries again
                self._server.close()
            if self._serving:
                await asyncio.wait(self._serving.values(), timeout=_LAST_REPLIES_SECONDS)
            ended.pop().result()
        finally:
            self._client.close()
            tasks += self._serving.values()
            for task in tasks:
                task.cancel()
            with anyio.CancelScope(shield=True):
                await asyncio.gather(*tasks, return_exceptions=True)
                await self._calls.close()

    async def _read_client(self) -> None:
        async for item in self._client.incoming():
            message = item.message
            if isinstance(message, JSONRPCRequest):
                await self._begin(message, item.metadata)
            elif not isinstance(message, JSONRPCNotification):
                if not self._client.deliver(message):
                    await self._server.send(message)
            elif message.method != "tools/call":  # with no id, a lax server might still run it
                if message.method == "notifications/cancelled":
                    id = (message.params or {}).get("requestId")
                    if isinstance(id, int | str) and id in self._serving:
                        self._serving[id].cancel()
                await self._server.send(message)

    async def _read_server(self) -> None:
        async for item in self._server.incoming():
            message = item.message
            if isinstance(message, Reply):
                self._server.receive(message, item.metadata)
                continue
            if message.method == "notifications/tools/list_changed":
                self._server.schemas.clear()
            await self._client.send(message)

    async def _begin(self, request: JSONRPCRequest, metadata: Any) -> None:
        if request.id in self._serving:  # one's reply could pass for the other's result
            problem = "a request with this id is still open"
            reply = messages.error(request.id, types.INVALID_REQUEST, problem)
            return await self._client.send(reply)
        self._client.open_requests[request.id] = request
        task = self._serving[request.id] = asyncio.create_task(self._serve(request, metadata))
        task.add_done_callback(partial(self._forget, request))
        await asyncio.sleep(0)  # it reaches the server before the next message does

    def _forget(self, request: JSONRPCRequest, _task: object = None) -> None:
        if self._client.open_requests.get(request.id) is request:
            del self._client.open_requests[request.id], self._serving[request.id]

    async def _serve(self, request: JSONRPCRequest, metadata: Any) -> None:
        http = metadata and metadata.request_context
        try:
            reply = await self._answer(request, {} if http is None else http.headers)
        except asyncio.CancelledError:
            if metadata and metadata.on_request_unanswered:
                await metadata.on_request_unanswered()
            raise
        except InvalidArgument as error:
            reply = messages.error(request.id, types.INVALID_PARAMS, f"toollatch: {error}")
        except Exception as error:
            problem = f"a fault in toollatch ({type(error).__name__})"  # its text may hold a value
            log.error("%r: %s", request.method, problem)
            reply = messages.error(request.id, types.INTERNAL_ERROR, problem)
        await self._client.send(reply)
        self._forget(request)

    async def _answer(self, request: JSONRPCRequest, headers: Mapping[str, str]) -> Reply:
        if request.method == "tools/call":
            return await self._call(request, headers)
        reply = await self._server.forward(request)
        if request.method.startswith("tasks/"):
            await self._calls.see_task(request, reply)
        if isinstance(reply, JSONRPCError):
            return reply
        hides = self._conversations.hides_tools and not messages.is_stateless(request)
        if request.method == "initialize":
            self._client.capabilities = object_at(request.params, "capabilities")
            tools = object_at(reply.result, "capabilities").get("tools")
            if hides and isinstance(tools, dict):
                tools["listChanged"] = True
        elif request.method == "tools/list":
            self._server.learn_tools(reply.result)
            if hides:
                chat = self._conversations.of(request, headers)
                await self._client.filter_tools(reply.result, chat)
        return reply

    async def _call(self, request: JSONRPCRequest, headers: Mapping[str, str]) -> Reply:
        try:
            chat = self._conversations.of(request, headers)
            await self._conversations.follow_fork(request, chat)
            reply = await self._calls.run(request, chat, headers)
        except LatchError as error:
            text = f"The call was not run, since toollatch could not check it: {error}"
            log.warning("%s", text)
            return messages.refusal(request, text)
        await self._client.refresh_tools()  # before the reply, so the model's next turn has it
        return reply
