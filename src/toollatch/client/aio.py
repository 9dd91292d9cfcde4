"""The client for asyncio."""

import asyncio
import logging
import time
from collections.abc import Coroutine, Iterable, Sequence
from functools import cached_property
from typing import Any, Self

import grpc

from toollatch.client import exchange
from toollatch.client.base import BaseClient, Connection
from toollatch.conversation import AsyncConversation
from toollatch.core.kinds import Outcome
from toollatch.core.requests import Admit, Record, Request
from toollatch.errors import LatchError
from toollatch.interface import Operation, Registration, checked_batch
from toollatch.rules import Rules

_log = logging.getLogger("toollatch")


class AsyncClient(BaseClient):
    """`Client`, awaited. It may be made outside an event loop, and used on several.

    Cancelling a caller never cuts an Admit or a Record short. A Record is still delivered, and
    the runs of an Admit are given back, since nobody will start them. `close` waits for both.
    """

    def conversation(self, id: str, toolset: str | None = None) -> AsyncConversation:
        return AsyncConversation(self._execute, self._named(toolset), id)

    async def register(self, tools: Any, toolset: str | None = None) -> Registration:
        sent = await asyncio.to_thread(exchange.register, tools, self._named(toolset))
        registration: Registration = await self._send(sent)
        return registration

    async def describe(self, toolset: str | None = None) -> Rules:
        rules: Rules = await self._send(exchange.describe(self._named(toolset)))
        return rules

    async def batch(self, requests: Iterable[Operation]) -> list[Any]:
        batch = checked_batch(requests)
        results: list[Any] = await self._write(exchange.batch(batch), batch)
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
            await connection.channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def _execute(self, request: "Request[Any]") -> Coroutine[Any, Any, Any]:
        sent = exchange.execute(request)
        if isinstance(request, (Admit, Record)):
            return self._write(sent, (request,))
        return self._send(sent)

    async def _write(self, sent: exchange.Exchange, requests: Sequence[Operation]) -> Any:
        sending = self._spawn(self._send(sent))
        try:
            return await asyncio.shield(sending)
        except asyncio.CancelledError:
            self._spawn(self._settle(sending, requests, batched=sent.method == "Batch"))
            raise

    async def _settle(
        self, sending: "asyncio.Task[Any]", requests: Sequence[Operation], batched: bool
    ) -> None:
        """Finishes a write whose caller has gone."""
        try:
            answers = await sending if batched else [await sending]
            if releases := _releases(requests, answers):
                for result in await self._send(exchange.batch(releases)):
                    if isinstance(result, LatchError):
                        raise result
        except LatchError as error:
            _log.warning("a cancelled request may have left a run pending: %s", error)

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
        for other in tuple(self._connections):
            if other.is_closed():
                self._connections.pop(other, None)
        return self._connections.setdefault(loop, Connection(self._endpoint.open(grpc.aio)))


def _releases(requests: Sequence[Operation], answers: Sequence[Any]) -> list[Operation]:
    """Gives back the admitted runs, unless the caller chose the request id and so can ask again."""
    return [
        Record(request.toolset, request.conversation, verdict.run, Outcome.FAILED)
        for request, answer in zip(requests, answers, strict=True)
        if isinstance(request, Admit) and not request.request_id and isinstance(answer, list)
        for verdict in answer
        if verdict.run
    ]
