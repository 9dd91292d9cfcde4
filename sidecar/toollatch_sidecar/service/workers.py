"""Threads for the calls that block."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Final, TypeVar

from toollatch.errors import ResourceExhausted

_Result = TypeVar("_Result")

_THREADS: Final = 2
_MOST_CALLS: Final = 1024
_MOST_BYTES: Final = 64 << 20


class Workers:
    """Each kind of caller has its own threads and its own queue, so none can starve another."""

    def __init__(self, kind: str) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, kind)
        self._calls = self._bytes = 0

    def run(self, work: Callable[[], _Result], size: int) -> "asyncio.Future[_Result]":
        if self._calls >= _MOST_CALLS or self._bytes + size > _MOST_BYTES:
            raise ResourceExhausted("too many such requests are waiting: retry in a moment")
        future = asyncio.wrap_future(self._threads.submit(work))
        self._count(1, size)
        future.add_done_callback(lambda _: self._count(-1, -size))
        return future

    async def close(self) -> None:
        await asyncio.to_thread(self._threads.shutdown)

    def _count(self, calls: int, size: int) -> None:
        self._calls += calls
        self._bytes += size
