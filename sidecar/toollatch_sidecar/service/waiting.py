"""AwaitApproval, a long poll. However many calls wait, the store is asked about all in one look."""

import asyncio
from functools import partial
from typing import Final

from toollatch.codec._codec import parsed
from toollatch.core._core import toolset_name
from toollatch.engine.engine import Engine
from toollatch.errors import InvalidArgument, ResourceExhausted
from toollatch.v1 import latch_pb2 as pb
from toollatch_sidecar.service._service import Service
from toollatch_sidecar.service.status import as_status

MOST_APPROVAL_WAITERS: Final = 350
_LONGEST_WAIT: Final = 30.0  # seconds
_LOOK_EVERY: Final = 0.1

_Request = tuple[str, str]  # its toolset and its id


class AwaitApproval:
    """The handler of that method."""

    def __init__(self, service: Service) -> None:
        self._service, self._waiting = service, 0
        self._asked: set[_Request] = set()  # for the next look
        self._next: asyncio.Task[dict[_Request, bool]] | None = None

    def __call__(self, message: bytes) -> asyncio.Task[bytes]:
        return asyncio.create_task(self._answer(message))

    async def _answer(self, message: bytes) -> bytes:
        """Once the request has ended, the time is up, or the sidecar stops."""
        call = parsed(pb.AwaitApprovalRequest, message)
        if not 0 < len(call.approval) <= 200:
            raise InvalidArgument("give the `approval` of a verdict")
        request, now = (toolset_name(call.toolset), call.approval), asyncio.get_running_loop().time
        seconds = call.timeout.ToNanoseconds() / 1e9 if call.HasField("timeout") else _LONGEST_WAIT
        deadline = now() + min(seconds, _LONGEST_WAIT)
        ended = await self._has_ended(request)
        if not ended and now() < deadline and self._waiting >= MOST_APPROVAL_WAITERS:
            raise ResourceExhausted("too many calls are waiting: ask again in a second")
        self._waiting += 1
        try:
            while not ended and now() < deadline and not self._service.health.stopping:
                ended = await self._has_ended(request)
        finally:
            self._waiting -= 1
        return pb.AwaitApprovalResponse(ended=ended).SerializeToString()

    async def _has_ended(self, request: _Request) -> bool:
        self._asked.add(request)
        self._next = self._next or asyncio.create_task(self._look())
        return (await asyncio.shield(self._next))[request]

    async def _look(self) -> dict[_Request, bool]:
        await asyncio.sleep(_LOOK_EVERY)
        asked, self._asked, self._next = list(self._asked), set(), None
        try:
            look = partial(Engine.approvals_ended, requests=asked)
            return dict(zip(asked, await self._service.run_blocking("polls", look, 0), strict=True))
        except Exception as error:
            raise as_status(error) from None
