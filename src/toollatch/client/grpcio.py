"""Channels through grpcio: for TLS, for other machines, and where there is no libnghttp2."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import grpc

from toollatch.client.background import Background, PendingReply
from toollatch.client.endpoint import Endpoint
from toollatch.errors import CallFailed, Unavailable

# grpcio can hang in a child that was forked while it was at work, so these note process ids.
_calling: list[int] = []  # one for each thread that is inside grpcio
_polling: WeakKeyDictionary["LoopChannel", int] = WeakKeyDictionary()  # grpc.aio polls always


class _Channel:
    def __init__(self, endpoint: Endpoint, api: Any, users: Iterable[int]) -> None:
        if any(process != os.getpid() for process in users):
            raise Unavailable(
                f"cannot reach toollatch at {endpoint.address}: grpcio was in use when this "
                "process forked, and could hang. Fork before the first request"
            )
        with _inside_grpcio():
            # grpcio's retries slow every call, and we repeat all but those that wait to connect.
            channels = self._channels = [endpoint.open(api, retries) for retries in (False, True)]
        self._method = cache(lambda path, wait: channels[wait].unary_unary(path.decode()))
        header = endpoint.authorization
        self._metadata = header and (("authorization", header.decode()),)

    def _start(self, path: bytes, request: bytes, timeout: float, wait: bool) -> Any:
        return self._method(path, wait)(
            request, timeout=timeout, metadata=self._metadata, wait_for_ready=wait
        )


class _BlockingChannel(_Channel):
    def call(self, path: bytes, request: bytes, timeout: float, wait: bool) -> bytes:
        try:
            with _inside_grpcio():
                reply: bytes = self._start(path, request, timeout, wait)
        except grpc.RpcError as error:
            raise _failure(error) from None
        except ValueError as error:  # grpc's word for a channel that another thread has closed
            raise CallFailed(str(error), sent=False) from None
        return reply

    def close(self) -> None:
        with _inside_grpcio():
            for channel in self._channels:
                channel.close()


def blocking_channel(endpoint: Endpoint) -> _BlockingChannel:
    return _BlockingChannel(endpoint, grpc, _calling.copy())


class LoopChannel(_Channel):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint, grpc.aio, [*_calling, *_polling.copy().values()])
        _polling[self] = os.getpid()
        self._calls = Background()

    def call(self, path: bytes, request: bytes, timeout: float, wait: bool) -> PendingReply:
        return self._calls.start(self._reply(path, request, timeout, wait))

    async def close(self) -> None:
        await self._calls.join()
        for channel in self._channels:
            await channel.close()

    async def _reply(self, path: bytes, request: bytes, timeout: float, wait: bool) -> bytes:
        try:
            reply: bytes = await self._start(path, request, timeout, wait)
        except grpc.RpcError as error:
            raise _failure(error) from None
        return reply


@contextmanager
def _inside_grpcio() -> Iterator[None]:
    _calling.append(process := os.getpid())
    try:
        yield
    finally:
        _calling.remove(process)


def _failure(error: Any) -> CallFailed:
    return CallFailed(error.details() or error.code().name, error.code().value[0])
