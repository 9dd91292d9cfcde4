"""A channel carries calls, as bytes, for one process or one event loop. These are the native ones.

Each `call` takes a path, a request, a timeout, and whether to wait for a connection. It gives the
reply, or a `PendingReply`, and fails with `CallFailed`. `grpcio.py` has the same two names.
"""

import asyncio
import os
import threading
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from toollatch.client._client import Link, Multiplexer, Pool
from toollatch.client.background import Background, PendingReply
from toollatch.client.discovery import connect
from toollatch.client.endpoint import Endpoint
from toollatch.errors import CallFailed


def blocking_channel(endpoint: Endpoint) -> Pool:
    return Pool(partial(connect, endpoint))


class LoopChannel:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._process = os.getpid()
        self._loop = asyncio.get_running_loop()
        self._current: Multiplexer | None = None
        self._connecting: asyncio.Task[str | None] | None = None
        self._waiting = Background()  # calls that began with no connection

    def call(self, path: bytes, request: bytes, timeout: float, wait: bool) -> PendingReply:
        if self._current is not None and self._current.usable():
            return self._current.call(path, request, timeout)
        return self._waiting.start(self._call_once_connected(path, request, timeout))

    async def close(self) -> None:
        await self._waiting.join()
        if self._current is not None:
            self._current.retire()
            await asyncio.shield(self._current.closed)

    def __del__(self) -> None:
        """The loop would keep the connection open. A forked child must leave the loop alone."""
        if self._current is not None and self._process == os.getpid():
            with suppress(RuntimeError):  # the loop is closed, and has dropped it
                self._loop.call_soon_threadsafe(self._current.retire)

    async def _call_once_connected(self, path: bytes, request: bytes, timeout: float) -> bytes:
        deadline = self._loop.time() + timeout
        if self._current is None or not self._current.usable():
            if self._connecting is None or self._connecting.done():
                self._connecting = self._loop.create_task(self._connect(timeout))
            connecting = self._connecting
            if not (await asyncio.wait([connecting], timeout=timeout))[0]:
                raise CallFailed("the deadline passed before there was a connection", sent=False)
            if why := connecting.result():
                raise CallFailed(why, sent=False)
        if self._current is None or not self._current.usable():
            raise CallFailed("it closed the connection", sent=False)
        return await self._current.call(path, request, deadline - self._loop.time())()

    async def _connect(self, timeout: float) -> str | None:
        """Gives why it failed. It has a thread of its own, as tools may fill the loop's pool."""
        link: Future[Link] = Future()
        link.set_running_or_notify_cancel()

        def run() -> None:
            try:
                link.set_result(connect(self._endpoint, timeout))
            except Exception as error:
                link.set_exception(error)

        threading.Thread(target=run, name="toollatch-connect", daemon=True).start()
        try:
            self._current = Multiplexer(await asyncio.wrap_future(link), self._loop)
        except CallFailed as failure:
            return str(failure)
        return None
