"""The method Watch: takes note of the events that are done, and waits for the next ones."""

import asyncio
import re
from collections.abc import Callable
from functools import partial
from typing import Final

from toollatch.codec._codec import parsed
from toollatch.core._core import toolset_name
from toollatch.engine.engine import Engine
from toollatch.engine.event_queue import Event
from toollatch.errors import InvalidArgument
from toollatch.v1 import operator_pb2 as pb
from toollatch_sidecar.observe.events import event_json
from toollatch_sidecar.service._service import Service
from toollatch_sidecar.service.status import as_status
from toollatch_sidecar.service.waiting import LongPoll

MOST_WATCHERS: Final = 32
_MOST_DONE: Final = 1000


def watch(service: Service, console: str | None) -> Callable[[bytes], asyncio.Task[bytes]]:
    """The handler of that method."""
    poll = LongPoll(service, _take, MOST_WATCHERS)

    async def answer(message: bytes) -> bytes:
        request, reply = parsed(pb.WatchRequest, message), pb.WatchResponse()
        toolset, receiver = toolset_name(request.toolset), request.receiver or "watch"
        await service.run_blocking("operators", partial(_begin, toolset, receiver, request), 0)
        if not request.forget:
            timeout = request.timeout if request.HasField("timeout") else None
            # With a key of its own, since calls with one key would all be given the same events.
            for event in await poll.wait((toolset, receiver, object()), timeout):
                reply.events.add(id=event["id"], json=event_json(toolset, event, console))
        return reply.SerializeToString()

    return lambda message: asyncio.create_task(answer(message))


def _begin(toolset: str, receiver: str, request: pb.WatchRequest, engine: Engine) -> None:
    if not re.fullmatch(r"[\w.-]{1,64}", receiver, re.ASCII):
        raise InvalidArgument("a receiver's name is up to 64 letters, digits, dots, _ and -")
    done = request.done
    if len(done) > _MOST_DONE or not all(re.fullmatch(r"[0-9a-f]{30}", id) for id in done):
        raise InvalidArgument(f"`done` takes the ids of up to {_MOST_DONE:,} events")
    try:
        engine.set_receiver(toolset, receiver, not request.forget)
        engine.events.remove(toolset, receiver, None if request.forget else done, engine.time())
    except Exception as error:
        raise as_status(error) from None


def _take(engine: Engine, keys: list[tuple[str, str, object]]) -> list[list[Event]]:
    return [engine.events.take(toolset, receiver, engine.time()) for toolset, receiver, _ in keys]
