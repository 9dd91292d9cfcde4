"""Hides tools from a client whose version lets a list change, and says when it has."""

import asyncio
import logging
from typing import Final

from toollatch.api.conversation import AsyncConversation
from toollatch.core._core import Listing
from toollatch.errors import LatchError
from toollatch_sidecar.hosts.mcp.messages import Json
from toollatch_sidecar.hosts.mcp.peer import Peer

log = logging.getLogger(__name__)

_POLL_SECONDS: Final = 2


class Hiding:
    def __init__(self, client: Peer) -> None:
        self._client = client
        self._chat: AsyncConversation | None = None  # once the client has listed the tools
        self._shown: dict[str, bool] = {}

    async def filter(self, page: Json, chat: AsyncConversation) -> None:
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

    async def refresh(self) -> None:
        if self._chat is None:
            return
        try:
            listing = await self._chat.query()
        except LatchError:
            return
        shown = {name: name in listing for name in self._shown}
        if shown != self._shown:
            self._shown = shown
            await self._client.notify("notifications/tools/list_changed")

    async def watch(self) -> None:
        """Time, an event or an operator can bring a tool back, with no call through the proxy."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if not all(self._shown.values()):
                await self.refresh()
