"""A lane in a process of its own, with handlers that do as a test asks. It prints its port."""

import argparse
import asyncio
import json
import re
import resource
import signal
import socket
import sys
import time
from pathlib import Path

import uvloop

from tests.support.leaks import allocated_blocks
from toollatch.codec.paths import HEALTH_CHECK
from toollatch.engine.engine import Engine
from toollatch.errors import NotFound, Unauthenticated
from toollatch_sidecar.service._service import Meters, Service
from toollatch_sidecar.service.handlers import OPEN
from toollatch_sidecar.transport._transport import method_table
from toollatch_sidecar.transport.lane.listener import serve_lane

CONSTANT = b"the same object every time"


def peak_memory():
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # There ru_maxrss starts at the parent's size, which would hide growth.
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10


class Handlers:
    def __init__(self):
        self.loop = asyncio.get_running_loop()
        self.lane = None
        self.held = []
        self.counted = 0
        self.leaked = []
        self.table = {
            "/t/Echo": lambda request: request,
            "/t/Constant": lambda request: CONSTANT,
            "/t/Make": lambda request: b"x" * int(request),
            "/t/Count": self.count,
            "/t/Slow": lambda request: time.sleep(0.01) or self.count(request),
            "/t/Fail": self.fail,
            "/t/Crash": lambda request: {}[request],
            "/t/Later": lambda request: self.soon(lambda future: future.set_result(request)),
            "/t/FailLater": lambda request: self.soon(lambda f: f.set_exception(NotFound("late"))),
            "/t/CancelLater": lambda request: self.soon(lambda future: future.cancel()),
            "/t/Hold": self.hold,
            "/t/Release": self.release,
            "/t/Leak": lambda request: self.leaked.append(object() if request else CONSTANT) or b"",
            "/t/Stats": self.stats,
            HEALTH_CHECK: lambda request: b"\x08\x01",
        }

    def count(self, request):
        self.counted += 1
        return b""

    def fail(self, request):
        raise NotFound(request.decode())

    def soon(self, settle):
        future = self.loop.create_future()
        self.loop.call_soon(settle, future)
        return future

    def hold(self, request):
        self.held.append((self.loop.create_future(), request))
        return self.held[-1][0]

    def release(self, request=b""):
        for future, held_request in self.held:
            future.set_result(held_request)
        self.held.clear()
        return b""

    def stats(self, request):
        blocks = allocated_blocks()
        state = self.lane.state
        watched = [CONSTANT, b"", None, NotFound, self.loop, *self.table.values()]
        figures = {
            "counted": self.counted,
            "held": len(self.held),
            "connections": len(state.connections),
            "buffered": state.buffered,
            "working": state.working,
            "peak": peak_memory(),
            "blocks": blocks,
            "references": [sys.getrefcount(each) for each in watched],
        }
        return json.dumps(figures).encode()


async def main(options):
    def authenticate(header, path):
        if path not in OPEN and header != f"Bearer {options.token}".encode():
            raise Unauthenticated("wrong token")

    handlers = Handlers()
    if options.service:
        service = Service(Engine(), Meters())
        service.keep_up()
        handlers.table |= method_table(service)
    stopping = asyncio.Event()
    handlers.loop.add_signal_handler(signal.SIGTERM, stopping.set)
    handlers.loop.add_signal_handler(signal.SIGUSR1, handlers.release)
    sock = socket.create_server(("127.0.0.1", 0))
    handlers.lane = await serve_lane(
        sock, handlers.table, options.token and authenticate, memory_limit=options.memory_limit
    )
    print(sock.getsockname()[1], flush=True)
    await stopping.wait()
    await handlers.lane.close(options.grace)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--token")
    parser.add_argument("--memory-limit", type=int, default=256 << 20)
    parser.add_argument("--grace", type=float, default=60)
    parser.add_argument("--service", action="store_true")
    parser.add_argument("--plain-asyncio", action="store_true")
    options = parser.parse_args()
    (asyncio if options.plain_asyncio else uvloop).run(main(options))
