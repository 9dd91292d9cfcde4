"""The client for asyncio."""

import asyncio
import logging
import os
import time
from functools import cached_property
from typing import Any, Self, TypeAlias

from toollatch.api.conversation import AsyncConversation, Awaited
from toollatch.api.interface import Registration
from toollatch.client import exchange
from toollatch.client.base import BaseClient
from toollatch.client.exchange import Exchange
from toollatch.client.failure import CallFailed
from toollatch.errors import LatchError
from toollatch.rules import Rules

_log = logging.getLogger("toollatch")

_Attempt: TypeAlias = "asyncio.Future[bytes]"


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
            return bool(await self._send(exchange.health()))
        except LatchError:
            return False

    async def close(self) -> None:
        loop = asyncio.get_running_loop()
        while unfinished := [task for task in tuple(self._tasks) if task.get_loop() is loop]:
            await asyncio.wait(unfinished)
        self._closed = True
        channel = self._channels.get((os.getpid(), loop))
        self._channels.clear()
        if channel is not None:
            await channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def _send(self, sent: Exchange, inherited: "_Attempt | None" = None) -> Any:
        """`inherited` is the last attempt of a caller that was cancelled."""
        timeout = self._timeout
        deadline = time.monotonic() + timeout
        attempt = inherited or self._attempt(sent, timeout)
        # Shielded, not sent again: a cancelled attempt might yet arrive after its run's release.
        shielded = sent.writes and inherited is None
        try:
            while True:
                try:
                    reply = await (asyncio.shield(attempt) if shielded else attempt)
                except CallFailed as failure:
                    await asyncio.sleep(self._pause(sent, failure, deadline))
                    attempt = self._attempt(sent, deadline - time.monotonic())
                else:
                    return self._answer(sent, reply)
        except asyncio.CancelledError:
            if shielded:
                task = asyncio.create_task(self._finish(sent, attempt))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)
            raise

    def _attempt(self, sent: Exchange, timeout: float) -> _Attempt:
        loop = asyncio.get_running_loop()
        channel = self._channels.get((os.getpid(), loop))
        if channel is None:
            for process, other in tuple(self._channels):
                if process == os.getpid() and other.is_closed():
                    self._channels.pop((process, other), None)
            channel = self._open_channel(self._transport.LoopChannel, loop)
        attempt: _Attempt = channel.call(
            sent.path, sent.request, timeout, sent.waits_for_connection
        )
        return attempt

    async def _finish(self, sent: Exchange, attempt: _Attempt) -> None:
        try:
            if releases := exchange.releases(sent, await self._send(sent, attempt)):
                for result in await self._send(exchange.batch(releases)):
                    if isinstance(result, LatchError):
                        raise result
        except LatchError as error:
            _log.warning("a cancelled request may have left a run pending: %s", error)

    @cached_property
    def _tasks(self) -> "set[asyncio.Task[None]]":
        return set()
