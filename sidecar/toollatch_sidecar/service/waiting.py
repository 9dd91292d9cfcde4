"""Long polls. However many calls wait, the store is asked about all of them in one look."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from typing import Final, Generic, TypeVar

from google.protobuf.duration_pb2 import Duration

from toollatch.codec._codec import parsed
from toollatch.core._core import toolset_name
from toollatch.engine.engine import Engine
from toollatch.errors import InvalidArgument, ResourceExhausted
from toollatch.v1 import latch_pb2 as pb
from toollatch_sidecar.service._service import Service
from toollatch_sidecar.service.status import as_status

_Key = TypeVar("_Key", bound=Hashable)
_Found = TypeVar("_Found")

MOST_APPROVAL_WAITERS: Final = 350
_LONGEST_WAIT: Final = 30.0  # seconds
_LOOK_EVERY: Final = 0.1


class LongPoll(Generic[_Key, _Found]):
    """`look` runs in a thread, and gives what it finds for each key."""

    def __init__(
        self, service: Service, look: Callable[[Engine, list[_Key]], Sequence[_Found]], most: int
    ) -> None:
        self._service, self._look, self._most, self._waiting = service, look, most, 0
        self._keys: set[_Key] = set()  # for the next look
        self._next: asyncio.Task[dict[_Key, _Found]] | None = None

    async def wait(self, key: _Key, timeout: Duration | None) -> _Found:
        """Until something true is found, the time is up, or the sidecar stops."""
        seconds = _LONGEST_WAIT if timeout is None else timeout.ToNanoseconds() / 1e9
        now = asyncio.get_running_loop().time
        deadline = now() + min(seconds, _LONGEST_WAIT)
        found = await self._find(key)
        if not found and now() < deadline and self._waiting >= self._most:
            raise ResourceExhausted("too many calls are waiting: ask again in a second")
        self._waiting += 1
        try:
            while not found and now() < deadline and not self._service.health.stopping:
                found = await self._find(key)
        finally:
            self._waiting -= 1
        return found

    async def _find(self, key: _Key) -> _Found:
        self._keys.add(key)
        self._next = self._next or asyncio.create_task(self._look_for_all())
        return (await asyncio.shield(self._next))[key]

    async def _look_for_all(self) -> dict[_Key, _Found]:
        await asyncio.sleep(_LOOK_EVERY)
        keys, self._keys, self._next = list(self._keys), set(), None
        try:
            found = await self._service.run_blocking("polls", lambda on: self._look(on, keys), 0)
        except Exception as error:
            raise as_status(error) from None
        return dict(zip(keys, found, strict=True))


def await_approval(service: Service) -> Callable[[bytes], asyncio.Task[bytes]]:
    """The handler of that method."""
    poll = LongPoll(service, Engine.approvals_ended, MOST_APPROVAL_WAITERS)

    async def answer(message: bytes) -> bytes:
        request = parsed(pb.AwaitApprovalRequest, message)
        if not 0 < len(request.approval) <= 200:
            raise InvalidArgument("give the `approval` of a verdict")
        key = toolset_name(request.toolset), request.approval
        ended = await poll.wait(key, request.timeout if request.HasField("timeout") else None)
        return pb.AwaitApprovalResponse(ended=ended).SerializeToString()

    return lambda message: asyncio.create_task(answer(message))
