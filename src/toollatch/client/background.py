"""Tasks that go on when whoever waits for them is cancelled."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, TypeAlias

# A request in flight. Calling it gives a future of the reply, and cancelling that stops nothing.
PendingReply: TypeAlias = Callable[[], "asyncio.Future[bytes]"]


class Background:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, Any]) -> PendingReply:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return partial(asyncio.shield, task)

    async def join(self) -> None:
        """Waits for those of the running loop."""
        loop = asyncio.get_running_loop()
        while unfinished := [task for task in tuple(self._tasks) if task.get_loop() is loop]:
            await asyncio.wait(unfinished)

    def _forget(self, task: "asyncio.Task[Any]") -> None:
        self._tasks.discard(task)
        if not task.cancelled():
            task.exception()  # or asyncio would log one that nobody waits for any more
