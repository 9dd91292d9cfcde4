"""An event loop that can pause for a quick blocking call, and is not held up by a slow one.

Handing a commit to another thread and back can cost as much as the commit. So the loop's own thread
stops the loop, makes the call, and starts the loop again. The main thread watches: if the call
turns out to be slow, a new thread takes the loop over, and the old one ends with its call.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from typing import Any, Final

_WATCH_EVERY: Final = 0.04  # seconds
_LONGEST_PAUSE: Final = 0.01


class PausableLoop:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._turn = threading.Lock()  # whichever thread holds it runs the loop
        self._call: tuple[Callable[[], Any], Callable[[Any], None]] | None = None
        self._paused_at = 0.0
        self._ended: Future[None] = Future()

    def run(self, main: Coroutine[Any, Any, None]) -> None:
        """Runs `main` to its end in other threads. This one stays free to handle signals."""
        task = self._loop.create_task(main)
        task.add_done_callback(lambda _: self._loop.stop())
        while True:
            if time.monotonic() > self._paused_at + _LONGEST_PAUSE and self._turn.acquire(False):
                threading.Thread(target=self._lead, args=[task], name="loop", daemon=True).start()
            if wait([self._ended], _WATCH_EVERY).done:
                return self._ended.result()

    def pause_for(self, work: Callable[[], Any], then: Callable[[Any], None]) -> None:
        """Calls `work` after this turn of the loop, and `then(its result)` in the next.

        There is one such call at a time. If `work` raises, so does `run`.
        """
        self._call = work, then
        self._loop.stop()

    def _lead(self, task: "asyncio.Task[None]") -> None:
        try:
            self._take_turns(task)
        except BaseException as error:  # with no loop running, not even a signal would end us
            self._ended.set_exception(error)

    def _take_turns(self, task: "asyncio.Task[None]") -> None:
        while True:
            self._loop.run_forever()
            if task.done():
                return self._ended.set_result(task.result())
            if self._call is None:
                continue
            (work, then), self._call = self._call, None
            self._paused_at = time.monotonic()
            self._turn.release()
            result = work()
            if not self._turn.acquire(False):
                self._loop.call_soon_threadsafe(then, result)
                return None
            self._loop.call_soon(then, result)
