"""Starts servers when a row first needs them, each pinned to its core, and stops them all."""

import ctypes
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, NamedTuple

from bench.load import sidecar, sockets
from bench.load.link import Link
from bench.load.script import LoadError, Script
from bench.load.workload import Workload
from bench.peers import empty, lua
from bench.peers.agreement import check_agreement

CORES = sorted(os.sched_getaffinity(0))
LOAD_CORE = CORES[-1]
_PATIENCE = 60  # seconds


class Missing(Exception):
    """A program that a row needs is not installed."""


def program(*names: str) -> str:
    for name in names:
        if path := shutil.which(name):
            return path
    raise Missing(f"it needs {' or '.join(names)} on PATH")


def valkey_program() -> str:
    return program("valkey-server", "redis-server")


class Dialect(NamedTuple):
    """How a workload is spoken to one kind of server."""

    script: Callable[[Workload], Script]
    link: Callable[[str], Link]


_GRPC = Dialect(sidecar.script, sidecar.link)
_EMPTY = Dialect(empty.script, sidecar.link)
_LUA = Dialect(lua.script, lua.link)
_CACHED_LUA = Dialect(partial(lua.script, query="cached_query"), lua.link)


@dataclass(frozen=True)
class Server:
    dialect: Dialect
    addresses: list[str]
    processes: list[int]
    socket: str = ""  # where Valkey also listens

    def on_socket(self) -> "Server":
        return replace(self, addresses=[f"unix:{self.socket}"])

    def cpu_seconds(self) -> float:
        return sum(map(_cpu_seconds, self.processes))


@dataclass(frozen=True)
class Sidecar:
    lane: Server
    grpcio: Server


class Lab(ExitStack):
    def __init__(self, workload: Workload, output: Path) -> None:
        super().__init__()
        self.workload = workload
        self._output = output
        # Not in /tmp, which may be in memory, where a sync costs nothing.
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(dir=output))).resolve()

    @cached_property
    def memory(self) -> Sidecar:
        return self._filled(self._sidecar("memory"))

    @cached_property
    def with_metrics(self) -> Sidecar:
        return self._filled(self._sidecar("memory", "--metrics-listen", _free_address()))

    @cached_property
    def sqlite(self) -> Sidecar:
        return self._filled(self._sidecar(str(self.folder / "state.db")))

    @cached_property
    def one_shared(self) -> Server:
        lane = self._filled(self._sidecar(f"redis://{self._store.addresses[0]}")).lane
        return Server(_GRPC, lane.addresses, lane.processes + self._store.processes)

    @cached_property
    def two_shared(self) -> Server:
        one, other = self.one_shared, self._sidecar(f"redis://{self._store.addresses[0]}", core=1)
        addresses = one.addresses + other.lane.addresses
        return Server(_GRPC, addresses, one.processes + other.lane.processes)

    @cached_property
    def lua(self) -> Server:
        return self._lua(self._valkey("no"))

    @cached_property
    def cached_lua(self) -> Server:
        return replace(self.lua, dialect=_CACHED_LUA)

    @cached_property
    def durable_lua(self) -> Server:
        return self._lua(self._valkey("yes"))

    @cached_property
    def empty_aio(self) -> Server:
        return self._empty(sys.executable, "-m", "bench.peers.empty_aio")

    @cached_property
    def empty_lane(self) -> Server:
        return self._empty(sys.executable, "-m", "bench.peers.empty_lane")

    @cached_property
    def empty_go(self) -> Server:
        binary = str(self._output.resolve() / "empty_go")
        subprocess.run([program("go"), "build", "-C", empty.GO_SOURCE, "-o", binary], check=True)
        return self._empty(binary)

    @cached_property
    def _store(self) -> Server:
        return self._valkey("yes", core=2)

    def _sidecar(self, state: str, *options: str, core: int = 0) -> Sidecar:
        grpcio, lane = _free_address(), _free_address()
        command = [str(Path(sys.executable).with_name("toollatch")), "serve", "--state", state]
        command += ["--listen", grpcio, "--fast-listen", lane, *options]
        process = self._start(command, [grpcio, lane], core)
        return Sidecar(Server(_GRPC, [lane], [process]), Server(_GRPC, [grpcio], [process]))

    def _filled(self, started: Sidecar) -> Sidecar:
        sidecar.register(self.workload, started.lane.addresses[0])
        sidecar.create_conversations(self.workload, started.lane.addresses[0])
        return started

    def _valkey(self, append_only: Literal["yes", "no"], core: int = 0) -> Server:
        address = _free_address()
        host, port = address.split(":")
        command = [valkey_program(), "--bind", host, "--port", port]
        path = f"{self.enter_context(tempfile.TemporaryDirectory())}/valkey"  # it must be short
        command += ["--dir", tempfile.mkdtemp(dir=self.folder), "--unixsocket", path]
        # No snapshots and no rewrites of the log, which would share the server's core.
        command += ["--save", "", "--auto-aof-rewrite-percentage", "0"]
        command += ["--appendonly", append_only, "--appendfsync", "always"]
        return Server(_LUA, [address], [self._start(command, [address], core)], path)

    def _lua(self, valkey: Server) -> Server:
        lua.register(self.workload, valkey.addresses[0])
        with Lab(self.workload, self._output) as other:
            judge = other._sidecar("memory").lane.addresses[0]
            sidecar.register(self.workload, judge)
            check_agreement(self.workload, judge, valkey.addresses[0])
        lua.create_conversations(self.workload, valkey.addresses[0])
        return valkey

    def _empty(self, *command: str) -> Server:
        address = _free_address()
        return Server(_EMPTY, [address], [self._start([*command, address], [address], core=0)])

    def _start(self, command: list[str], addresses: list[str], core: int) -> int:
        """With too few cores, the later ones are the load's core."""
        pinned = [program("taskset"), "--cpu-list", str(CORES[min(core, len(CORES) - 1)])]
        settings = {k: v for k, v in os.environ.items() if not k.startswith("TOOLLATCH_")}
        log = self.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115 (the lab closes it)
        process = self.enter_context(
            subprocess.Popen([*pinned, *command], env=settings, stdout=log, stderr=log)
        )
        self.callback(process.kill)
        deadline = time.monotonic() + _PATIENCE
        while not all(map(_listening, addresses)):
            if process.poll() is not None or time.monotonic() > deadline:
                log.seek(0)
                raise LoadError(f"{command[0]} did not start:\n{log.read()}")
            time.sleep(0.02)
        return process.pid


def _cpu_seconds(process: int) -> float:
    """Of all its threads. /proc counts only in hundredths of a second."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(process, ctypes.byref(clock)):
        raise LoadError("a server has exited")
    return time.clock_gettime(clock.value)


def _free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def _listening(address: str) -> bool:
    try:
        sockets.connect(address).close()
    except LoadError:
        return False
    return True
