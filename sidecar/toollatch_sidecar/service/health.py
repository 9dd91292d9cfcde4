"""The standard gRPC health service, as bytes in and bytes out so that both listeners serve it."""

import asyncio
import logging
from collections.abc import AsyncIterator

from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

from toollatch.codec._codec import parsed
from toollatch.codec.paths import SERVING
from toollatch.errors import NotFound
from toollatch_sidecar.service.handlers import SERVICE

log = logging.getLogger(__name__)

_NOT_SERVING = HealthCheckResponse(status="NOT_SERVING").SerializeToString()
_SERVICE_UNKNOWN = HealthCheckResponse(status="SERVICE_UNKNOWN").SerializeToString()


class Health:
    def __init__(self) -> None:
        self._healthy, self.stopping = True, False
        self._changed = asyncio.Event()

    @property
    def serving(self) -> bool:
        return self._healthy and not self.stopping

    def report(self, fault: str | None) -> None:
        if self._healthy != (fault is None):
            self._healthy = fault is None
            if fault is None:
                log.info("the store is working again")
            else:
                log.error("not serving: %s", fault)
            self._changed.set()
            self._changed = asyncio.Event()

    def stop(self) -> None:
        self.stopping = True
        self._changed.set()

    def check(self, request: bytes) -> bytes:
        if (status := self._status(request)) is _SERVICE_UNKNOWN:
            raise NotFound(f"unknown service: ask about {SERVICE}, or leave the name empty")
        return status

    async def watch(self, request: bytes) -> AsyncIterator[bytes]:
        """Ends after the last status, so that a watcher does not hold up a shutdown."""
        sent = None
        while True:
            changed, last = self._changed, self.stopping
            if (status := self._status(request)) is not sent:
                yield (sent := status)
            if last:
                return
            await changed.wait()

    def _status(self, request: bytes) -> bytes:
        service = parsed(HealthCheckRequest, request).service
        if service not in ("", SERVICE):
            return _SERVICE_UNKNOWN
        return SERVING if self.serving else _NOT_SERVING
