"""Threads for the work that blocks: callers' requests, and what repeats in the background."""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Final, TypeVar

from toollatch.errors import LatchError, ResourceExhausted

log = logging.getLogger(__name__)

_Result = TypeVar("_Result")

_THREADS: Final = 2
_MOST_CALLS: Final = 1024
_MOST_BYTES: Final = 64 << 20


class Workers:
    """Each kind of caller has its own threads and its own queue, so none can starve another."""

    def __init__(self, kind: str) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, kind)
        self._sizes: dict[object, int] = {}  # of the unfinished calls, by their futures

    def run(self, work: Callable[[], _Result], size: int) -> "asyncio.Future[_Result]":
        if len(self._sizes) >= _MOST_CALLS or sum(self._sizes.values()) + size > _MOST_BYTES:
            raise ResourceExhausted("too many such requests are waiting: retry in a moment")
        future = asyncio.wrap_future(self._threads.submit(work))
        self._sizes[future] = size
        future.add_done_callback(self._sizes.pop)
        return future

    async def close(self) -> None:
        await asyncio.to_thread(self._threads.shutdown)


def repeat(
    work: Callable[[str], None], toolsets: Callable[[], Iterable[str]]
) -> Callable[[], None]:
    """Works on each toolset again and again, in a thread of its own, so that no request waits.

    Gives a function that stops it. A store's trouble is left for health checks to report.
    """
    stopped = threading.Event()

    def run() -> None:
        while not stopped.is_set():
            with suppress(LatchError):
                for toolset in toolsets():
                    try:
                        with suppress(LatchError):
                            work(toolset)
                    except Exception:
                        log.exception("Work on toolset %r failed, and is tried again", toolset)
            stopped.wait(1)

    threading.Thread(target=run, daemon=True).start()
    return stopped.set
