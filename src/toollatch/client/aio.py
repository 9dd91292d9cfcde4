"""The client for asyncio."""

import asyncio
import logging
import os
import time
from typing import Any, Self

from toollatch.api.conversation import AsyncConversation, Awaited
from toollatch.api.interface import Registration
from toollatch.client import exchange
from toollatch.client.background import PendingReply
from toollatch.client.base import BaseClient
from toollatch.client.exchange import Exchange
from toollatch.errors import CallFailed, LatchError
from toollatch.rules import Rules

_log = logging.getLogger("toollatch")


class AsyncClient(
    BaseClient[AsyncConversation, Awaited[Rules], Awaited[list[Any]], Awaited[bytes]]
):
    """`Client`, awaited. It may be made outside an event loop, and used on several.

    If a caller is cancelled, its Record is still delivered, and the runs of its Admit are given
    back, since nobody will start them. `close` waits for both.
    """

    _conversation = AsyncConversation

    async def register(self, tools: Any, toolset: str | None = None) -> Registration:
        sent = await asyncio.to_thread(exchange.register, tools, self._named(toolset))
        registration: Registration = await self._send(sent)
        return registration

    async def health(self) -> bool:
        try:
            return bool(await self._send(exchange.HEALTH))
        except LatchError:
            return False

    async def close(self) -> None:
        await self._background.join()
        channel = self._channels.get((os.getpid(), asyncio.get_running_loop()))
        self._drop_channels()
        if channel is not None:
            await channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def _send(self, sent: Exchange, inherited: PendingReply | None = None) -> Any:
        """`inherited` is the last attempt of a caller that was cancelled."""
        deadline = time.monotonic() + self._timeout
        attempt = inherited or self._attempt(sent, self._timeout)
        try:
            while True:
                try:
                    reply = await attempt()
                except CallFailed as failure:
                    await asyncio.sleep(self._pause(sent, failure, deadline))
                    attempt = self._attempt(sent, deadline - time.monotonic())
                else:
                    return self._answer(sent, reply)
        except asyncio.CancelledError:
            # Wait for this attempt. If a second were sent, the first could arrive after the
            # second's run had been released, and leave a run pending.
            if sent.writes and inherited is None:
                self._background.start(self._finish(sent, attempt))
            raise

    def _attempt(self, sent: Exchange, timeout: float) -> PendingReply:
        loop = asyncio.get_running_loop()
        channel = self._channels.get((os.getpid(), loop))
        if channel is None:
            for process, other in tuple(self._channels):
                if process == os.getpid() and other.is_closed():
                    self._channels.pop((process, other), None)
            channel = self._open_channel(self._transport.LoopChannel, loop)
        attempt: PendingReply = channel.call(
            sent.path, sent.request, timeout, sent.waits_for_connection
        )
        return attempt

    async def _finish(self, sent: Exchange, attempt: PendingReply) -> None:
        try:
            if releases := exchange.releases(sent, await self._send(sent, attempt)):
                for result in await self._send(exchange.batch(releases)):
                    if isinstance(result, LatchError):
                        raise result
        except LatchError as error:
            _log.warning("a cancelled request may have left a run pending: %s", error)
