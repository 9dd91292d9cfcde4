"""Gives an AsyncClient the blocking interface, so that one suite runs on every kind of latch."""

import asyncio
import inspect
import threading
from contextlib import contextmanager

from toollatch import AsyncClient, AsyncConversation, AsyncGuard


@contextmanager
def background_loop():
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


class Awaited:
    def __init__(self, target, loop):
        vars(self).update(_target=target, _loop=loop)

    def __setattr__(self, name, value):
        setattr(self._target, name, value)

    def __getattr__(self, name):
        value = getattr(self._target, name)
        if not callable(value):
            return value
        return lambda *args, **options: self._settled(value(*args, **options))

    def __enter__(self):
        return self._settled(self._target.__aenter__())

    def __exit__(self, *exception):
        return self._settled(self._target.__aexit__(*exception))

    def __repr__(self):
        return repr(self._target)

    def _settled(self, value):
        if inspect.iscoroutine(value):
            value = asyncio.run_coroutine_threadsafe(value, self._loop).result()
        if isinstance(value, AsyncClient | AsyncConversation | AsyncGuard):
            return Awaited(value, self._loop)
        return [self._settled(item) for item in value] if isinstance(value, list) else value
