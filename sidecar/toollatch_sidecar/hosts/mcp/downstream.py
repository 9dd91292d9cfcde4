"""The client in front of the proxy: what it can show, and which tools it is shown."""

import asyncio
import logging
from typing import Final

from mcp import types
from mcp.shared.message import ServerMessageMetadata
from mcp.types import JSONRPCMessage, JSONRPCNotification, JSONRPCRequest, RequestId

from toollatch.api.conversation import AsyncConversation
from toollatch.core._core import Listing
from toollatch.errors import LatchError
from toollatch_sidecar.hosts.mcp.messages import Json, is_stateless, object_at
from toollatch_sidecar.hosts.mcp.peer import Peer, Streams

log = logging.getLogger(__name__)

_POLL_SECONDS: Final = 2


class Downstream(Peer):
    """Where its version lets a list change, tools are hidden from it, and it is told of changes."""

    def __init__(self, streams: Streams) -> None:
        super().__init__(streams)
        self.capabilities: Json = {}  # from `initialize`, where there is one
        self.open_requests: dict[RequestId, JSONRPCRequest] = {}
        self._chat: AsyncConversation | None = None  # once the client has listed the tools
        self._shown: dict[str, bool] = {}

    def shows_forms(self, request: JSONRPCRequest) -> bool:
        capabilities = self.capabilities
        if is_stateless(request):
            meta = object_at(request.params, "_meta")
            capabilities = object_at(meta, types.CLIENT_CAPABILITIES_META_KEY)
        modes = capabilities.get("elicitation")
        return isinstance(modes, dict) and ("form" in modes or "url" not in modes)

    async def filter_tools(self, page: Json, chat: AsyncConversation) -> None:
        """With no answer from the sidecar, it shows nothing until there is one."""
        self._chat = chat
        tools = page.get("tools", [])
        try:
            listing = await chat.query()
        except LatchError as error:
            log.warning("every tool is hidden for now: %s", error)
            listing = Listing(())
        self._shown |= {tool["name"]: tool["name"] in listing for tool in tools}
        page["tools"] = [tool for tool in tools if self._shown[tool["name"]]]

    async def refresh_tools(self) -> None:
        if self._chat is None:
            return
        try:
            listing = await self._chat.query()
        except LatchError:
            return
        shown = {name: name in listing for name in self._shown}
        if shown != self._shown:
            self._shown = shown
            await self.notify("notifications/tools/list_changed")

    async def watch_tools(self) -> None:
        """Time, an event or an operator can bring a tool back, with no call through the proxy."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if not all(self._shown.values()):
                await self.refresh_tools()

    def _metadata(self, message: JSONRPCMessage) -> ServerMessageMetadata | None:
        """Picks a response stream for a message, since a client need not open one for the rest."""
        if not isinstance(message, JSONRPCRequest | JSONRPCNotification):
            return None
        token = (message.params or {}).get("progressToken")
        for id, request in reversed(self.open_requests.items()):
            if token is None or token == object_at(request.params, "_meta").get("progressToken"):
                return ServerMessageMetadata(related_request_id=id)
        return None
