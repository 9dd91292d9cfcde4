"""The running sidecar: puts the parts together, and takes them apart on SIGTERM or SIGINT."""

import asyncio
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial

import uvloop

from toollatch.codec.paths import HEALTH_CHECK
from toollatch.engine.engine import Engine
from toollatch_sidecar.observe.decisions import DecisionLog
from toollatch_sidecar.service._service import Meters, Service
from toollatch_sidecar.service.loop import PausableLoop
from toollatch_sidecar.service.metrics import SidecarCollector
from toollatch_sidecar.service.reload import ManifestFile
from toollatch_sidecar.service.sweeper import Sweeper
from toollatch_sidecar.service.webhook import RECEIVER, Webhook
from toollatch_sidecar.service.workers import repeat
from toollatch_sidecar.transport._transport import method_table, prefetch
from toollatch_sidecar.transport.access import Access
from toollatch_sidecar.transport.addresses import address_of
from toollatch_sidecar.transport.grpc_listener import serve_grpc
from toollatch_sidecar.transport.lane.listener import serve_lane
from toollatch_sidecar.transport.sockets import Sockets

log = logging.getLogger(__name__)

_GRACE = 10.0  # seconds that requests in flight get to finish
_STOP_WITHIN = 20.0  # seconds, whatever the store does


@dataclass
class Sidecar:
    engine: Engine
    manifests: Sequence[ManifestFile]
    sockets: Sockets
    access: Access
    decisions: DecisionLog | None
    http_hosts: Sequence[str]
    webhook: Webhook | None
    _stopping: asyncio.Event = field(default_factory=asyncio.Event, init=False)

    def run(self) -> None:
        tokens = self.access.authenticate
        self.engine.has_operator = tokens is not None and tokens.has_operators
        # The loop waits this long for the GIL after each system call, while a manifest is parsed.
        sys.setswitchinterval(0.001)
        with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
            loop = runner.get_loop()

            def on_signal(number: int, frame: object) -> None:
                action = self._reload if number == signal.SIGHUP else self._stop
                if not loop.is_closed():
                    loop.call_soon_threadsafe(action)

            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                signal.signal(number, on_signal)
            pausable = PausableLoop(loop)
            pausable.run(self._serve(pausable))

    async def _serve(self, loop: PausableLoop) -> None:
        async with AsyncExitStack() as running:
            meters = Meters() if self.sockets.metrics else None
            on_verdict = self.decisions.add if self.decisions else None
            service = Service(self.engine, meters, on_verdict, loop)
            service.keep_up()
            running.push_async_callback(service.close)
            self.engine.receiver = RECEIVER if self.webhook else ""
            pin = partial(self.engine.register, pinned=True)
            for manifest in self.manifests:
                await manifest.apply(pin)
                running.callback(asyncio.create_task(manifest.follow(pin)).cancel)
            sweeper = Sweeper(self.engine, measures=meters is not None)
            running.callback(repeat(sweeper.sweep, sweeper.due))
            if self.webhook:
                deliver = partial(self.webhook.deliver, self.engine)
                running.callback(repeat(deliver, self.engine.toolset_names))

            if self.sockets.metrics and meters is not None:
                from toollatch_sidecar.transport.http.metrics import serve_metrics  # slow to import

                log.info("Metrics are on %s", address_of(self.sockets.metrics))
                sources = service, meters, self.manifests, self.decisions, sweeper, self.webhook
                http = serve_metrics(self.sockets.metrics, SidecarCollector(*sources), self.access)
                running.push_async_callback(http.stop, grace=1)

            where = await self._listen(service, running)
            gc.freeze()  # what is loaded by now is never freed, so collections can skip it
            gc.set_threshold(50_000)  # frequent young collections cost a twentieth of each write
            log.info("Serving on %s", where)
            await self._stopping.wait()
            service.health.stop()
            log.info("Stopping: requests in flight have %g s to finish", _GRACE)

    async def _listen(self, service: Service, running: AsyncExitStack) -> str:
        """Starts the listeners, which stop together. Says where the gRPC ones are."""
        sockets, access, health = self.sockets, self.access, service.health
        closers: list[Callable[[float], Awaitable[None]]] = []
        running.push_async_callback(lambda: asyncio.gather(*(close(_GRACE) for close in closers)))
        methods = {**method_table(service), HEALTH_CHECK: health.check}
        if sockets.http:
            from toollatch_sidecar.console import console_files  # these two are slow to import
            from toollatch_sidecar.transport.http.application import serve_http

            log.info("HTTP is on %s", address_of(sockets.http))
            http = serve_http(sockets.http, methods, access, self.http_hosts, console_files())
            closers.append(http.stop)
        where = str(address_of(sockets.main))
        if sockets.lane:
            where += f" and, fast, on {address_of(sockets.lane)}"
            lane = await serve_lane(
                sockets.lane, methods, access.authenticate, prefetch=partial(prefetch, service)
            )
            closers.append(lane.close)
            methods = {**methods, **lane.main_methods}
        closers.append(await serve_grpc(sockets.main, methods, health, access))
        return where

    def _reload(self) -> None:
        for manifest in self.manifests:
            manifest.confirm()

    def _stop(self) -> None:
        self._stopping.set()
        deadline = threading.Timer(_STOP_WITHIN, _abandon)
        deadline.daemon = True
        deadline.start()


def _abandon() -> None:
    """A thread that hangs in the store cannot be ended, and no answer rests on its work."""
    log.error("Stopping without the store, which does not answer")
    os._exit(3)
