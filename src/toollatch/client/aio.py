"""The client for asyncio."""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Coroutine, Iterable, Sequence
from functools import cached_property
from typing import Any, Self
from weakref import WeakKeyDictionary

import grpc

from toollatch.api.conversation import AsyncConversation
from toollatch.api.interface import JsonObject, Operation, Registration, checked_batch
from toollatch.client import exchange
from toollatch.client.base import BaseClient, Connection
from toollatch.core.kinds import Outcome
from toollatch.core.requests import Admit, Record, Request
from toollatch.errors import LatchError, Unavailable
from toollatch.rules import Rules

_log = logging.getLogger("toollatch")
_openers: WeakKeyDictionary[Connection, int] = WeakKeyDictionary()  # the process id of each


class AsyncClient(BaseClient):
    """`Client`, awaited. It may be made outside an event loop, and used on several.

    If a caller is cancelled, its Record is still delivered, and the runs of its Admit are given
    back, since nobody will start them. `close` waits for both.
    """

    def conversation(
        self, id: str, toolset: str | None = None, *, context: JsonObject = None
    ) -> AsyncConversation:
        return AsyncConversation(self._execute, self._named(toolset), id, context, self._fork)

    async def register(self, tools: Any, toolset: str | None = None) -> Registration:
        sent = await asyncio.to_thread(exchange.register, tools, self._named(toolset))
        registration: Registration = await self._send(sent)
        return registration

    async def describe(self, toolset: str | None = None) -> Rules:
        rules: Rules = await self._send(exchange.describe(self._named(toolset)))
        return rules

    async def batch(self, requests: Iterable[Operation]) -> list[Any]:
        batch = checked_batch(requests)
        results: list[Any] = await self._admit(exchange.batch(batch), batch)
        return results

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
        connection = self._connections.get(loop)
        self._connections.clear()
        if connection is not None:
            await connection.channel.close(self._timeout)  # lets requests in flight end

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def _execute(self, request: "Request[Any]") -> Coroutine[Any, Any, Any]:
        sent = exchange.execute(request)
        if isinstance(request, Admit):
            return self._admit(sent, (request,))
        return self._record(sent) if isinstance(request, Record) else self._send(sent)

    def _fork(self, toolset: str, id: str, new_id: str) -> Any:
        return self._send(exchange.fork(toolset, id, new_id))

    async def _admit(self, sent: exchange.Exchange, requests: Sequence[Operation]) -> Any:
        # Shielded, not sent again: a cancelled attempt might yet arrive after its run's release.
        sending = self._spawn(self._send(sent))
        try:
            return await asyncio.shield(sending)
        except asyncio.CancelledError:
            self._spawn(_logged(self._release(sending, requests, sent.method == "Batch")))
            raise

    async def _release(
        self, sending: Awaitable[Any], requests: Sequence[Operation], batched: bool
    ) -> None:
        answers = await sending if batched else [await sending]
        if releases := _releases(requests, answers):
            for result in await self._send(exchange.batch(releases)):
                if isinstance(result, LatchError):
                    raise result

    async def _record(self, sent: exchange.Exchange) -> Any:
        try:
            return await self._send(sent)
        except asyncio.CancelledError:
            self._spawn(_logged(self._send(sent)))  # twice does no harm
            raise

    @cached_property
    def _tasks(self) -> "set[asyncio.Task[Any]]":
        return set()

    def _spawn(self, work: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _send(self, sent: exchange.Exchange) -> Any:
        loop = asyncio.get_running_loop()
        timeout = self._timeout
        deadline = time.monotonic() + timeout
        while True:
            connection = self._connections.get(loop) or self._connect(loop)
            try:
                reply = await connection.methods[sent.method](
                    sent.request,
                    timeout=timeout,
                    metadata=self._endpoint.metadata,
                    wait_for_ready=sent.waits_for_connection,
                )
            except grpc.RpcError as failure:
                await asyncio.sleep(self._pause(sent, failure, deadline))
                timeout = deadline - time.monotonic()
            else:
                return self._answer(sent, reply)

    def _connect(self, loop: asyncio.AbstractEventLoop) -> Connection:
        self._check_open()
        if any(opener != os.getpid() for opener in _openers.copy().values()):
            raise Unavailable(
                f"cannot reach toollatch at {self.address}: grpc.aio was in use when this process "
                "forked, and would hang. Make the first request after the fork"
            )
        for other in tuple(self._connections):
            if other.is_closed():
                self._connections.pop(other, None)
        connection = self._connections[loop] = Connection(self._endpoint.open(grpc.aio))
        _openers[connection] = os.getpid()
        return connection


async def _logged(work: Awaitable[Any]) -> None:
    try:
        await work
    except LatchError as error:
        _log.warning("a cancelled request may have left a run pending: %s", error)


def _releases(requests: Sequence[Operation], answers: Sequence[Any]) -> list[Operation]:
    """Gives back the admitted runs, unless the caller chose the request id and so can ask again."""
    return [
        Record(request.toolset, request.conversation, verdict.run, Outcome.FAILED)
        for request, answer in zip(requests, answers, strict=True)
        if isinstance(request, Admit) and not request.request_id and isinstance(answer, list)
        for verdict in answer
        if verdict.run
    ]
