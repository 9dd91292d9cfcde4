"""The running sidecar: puts the parts together, and takes them apart on SIGTERM or SIGINT."""

import asyncio
import gc
import logging
import signal
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from functools import partial

from toollatch.engine.engine import Engine
from toollatch_sidecar.observe.decisions import DecisionLog
from toollatch_sidecar.observe.health import Health
from toollatch_sidecar.observe.meters import Meters
from toollatch_sidecar.observe.metrics import SidecarCollector
from toollatch_sidecar.service.handlers import HEALTH_CHECK, SERVICE
from toollatch_sidecar.service.reload import ManifestFile
from toollatch_sidecar.service.service import Service
from toollatch_sidecar.transport.access import Access
from toollatch_sidecar.transport.addresses import address_of
from toollatch_sidecar.transport.grpc_listener import serve_grpc
from toollatch_sidecar.transport.lane import serve_lane
from toollatch_sidecar.transport.methods import method_table, prefetch
from toollatch_sidecar.transport.metrics_listener import serving_metrics
from toollatch_sidecar.transport.sockets import Sockets

log = logging.getLogger(__name__)

_GRACE = 10.0  # seconds that requests in flight get to finish


async def serve(
    engine: Engine,
    manifests: Sequence[ManifestFile],
    sockets: Sockets,
    access: Access,
    decisions: DecisionLog | None,
    http_hosts: Sequence[str],
) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)

    async with AsyncExitStack() as running:
        meters = Meters() if sockets.metrics else None
        service = Service(engine, meters, decisions.add if decisions else None)
        await service.start()
        running.push_async_callback(service.close)
        health = Health(SERVICE, service.healthy)
        service.on_health = health.report

        pin = partial(asyncio.to_thread, engine.register, pinned=True)
        for manifest in manifests:
            await manifest.apply(pin)
            running.callback(asyncio.create_task(manifest.follow(pin)).cancel)

        if sockets.metrics and meters is not None:
            log.info("Metrics are on %s", address_of(sockets.metrics))
            collector = SidecarCollector(meters, engine, health, manifests, decisions)
            running.enter_context(serving_metrics(sockets.metrics, collector, access))

        closers: list[Callable[[float], Awaitable[None]]] = []
        running.push_async_callback(lambda: asyncio.gather(*(close(_GRACE) for close in closers)))
        methods = {**method_table(service), HEALTH_CHECK: health.check}
        if sockets.http:
            from toollatch_sidecar.transport.http.listener import serve_http  # slow to import

            log.info("HTTP is on %s", address_of(sockets.http))
            closers.append(await serve_http(sockets.http, methods, access, http_hosts))
        where = str(address_of(sockets.main))
        if sockets.lane:
            where += f" and, fast, on {address_of(sockets.lane)}"
            lane = await serve_lane(
                sockets.lane, methods, access.authenticate, prefetch=partial(prefetch, service)
            )
            closers.append(lane.close)
            methods = {**methods, **lane.main_methods}
        closers.append((await serve_grpc(sockets.main, methods, health, access)).stop)

        gc.freeze()  # what is loaded by now stays, so no collection need pause to look at it
        log.info("Serving on %s", where)
        await stop.wait()
        health.stop()
        log.info("Stopping: requests in flight have %g s to finish", _GRACE)
