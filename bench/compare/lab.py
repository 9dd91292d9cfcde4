"""Starts servers when a row first needs them, each pinned to its core, and stops them all."""

import ctypes
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, NamedTuple

from bench.load import sidecar, sockets
from bench.load.link import Link
from bench.load.script import LoadError, Script
from bench.load.workload import Workload
from bench.peers import empty, lua, sql
from bench.peers.agreement import check_agreement
from tests.support.postgres_server import INITDB, PostgresServer

CORES = sorted(os.sched_getaffinity(0))
LOAD_CORE = CORES[-1]
ROUND_TRIP = 1000  # microseconds, to a distant store
FLEET = 16  # sidecars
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
    store: "Server | None" = None  # a sidecar's, if it is shared
    forks: bool = False  # its work is done by its children

    def on_socket(self) -> "Server":
        return replace(self, addresses=[f"unix:{self.socket}"])

    def cpu_seconds(self) -> float:
        own = sum(map(family_cpu_seconds if self.forks else _cpu_seconds, self.processes))
        return own + (self.store.cpu_seconds() if self.store else 0)


@dataclass(frozen=True)
class Sidecar:
    lane: Server
    grpcio: Server


class Lab(ExitStack):
    def __init__(self, workload: Workload, output: Path, pinned: bool = True) -> None:
        """Unless `pinned`, the load and all the servers share two cores as the system sees fit."""
        super().__init__()
        self._cores = {CORES[0]} if pinned else {CORES[0], LOAD_CORE}
        self.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, {LOAD_CORE} if pinned else self._cores)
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
    def on_valkey(self) -> Sidecar:
        return self._on(self._valkey("yes"))

    @cached_property
    def fleet_on_valkey(self) -> Sidecar:
        return self._on(self._valkey("yes"), FLEET)

    @cached_property
    def on_distant_valkey(self) -> Sidecar:
        return self._on(self._distant(self._valkey("yes")))

    @cached_property
    def on_postgres(self) -> Sidecar:
        return self._on_postgres(self._postgres[1])

    @cached_property
    def fleet_on_postgres(self) -> Sidecar:
        return self._on_postgres(self._postgres[1], FLEET)

    @cached_property
    def on_distant_postgres(self) -> Sidecar:
        return self._on_postgres(self._distant(self._postgres[1]))

    @cached_property
    def sql(self) -> Server:
        postgres, server = self._postgres
        sql.create_conversations(self.workload, postgres.url)
        postgres.sql("VACUUM ANALYZE")
        return server

    @cached_property
    def distant_lua(self) -> Server:
        return self._distant(self.durable_lua)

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
    def _postgres(self) -> tuple[PostgresServer, Server]:
        if not INITDB:
            raise Missing("it needs PostgreSQL's initdb on PATH or in /usr/lib/postgresql")
        postgres = self.enter_context(PostgresServer())
        postgres.set("max_wal_size", "16GB")  # so that no row pays for another's checkpoint
        return postgres, Server(_EMPTY, [postgres.url], [postgres.process.pid], forks=True)

    @cached_property
    def _relay_program(self) -> str:
        binary, source = str(self.folder / "relay"), Path(lua.__file__).with_name("relay.c")
        subprocess.run([program("cc"), "-O2", "-o", binary, source], check=True)
        return binary

    def _on(self, store: Server, sidecars: int = 1) -> Sidecar:
        url = store.addresses[0] if "://" in store.addresses[0] else f"redis://{store.addresses[0]}"
        first = self._filled(self._sidecar(url))
        started = [first, *(self._sidecar(url) for _ in range(sidecars - 1))]
        processes = [each.lane.processes[0] for each in started]
        lane = Server(_GRPC, [each.lane.addresses[0] for each in started], processes, store=store)
        return Sidecar(lane, replace(first.grpcio, store=store))

    def _on_postgres(self, store: Server, sidecars: int = 1) -> Sidecar:
        url = f"{store.addresses[0]}?schema=for_{sidecars}"
        started = self._on(replace(store, addresses=[url]), sidecars)
        self._postgres[0].sql("VACUUM ANALYZE")
        return started

    def _distant(self, server: Server) -> Server:
        """The same, behind a relay that adds `ROUND_TRIP`."""
        address, [near] = _free_address(), re.findall(r"127\.0\.0\.1:\d+", server.addresses[0])
        ports = [each.partition(":")[2] for each in (address, near)]
        self._start([self._relay_program, *ports, str(ROUND_TRIP // 2)], [address])
        return replace(server, addresses=[server.addresses[0].replace(near, address)])

    def _sidecar(self, state: str, *options: str) -> Sidecar:
        grpcio, lane = _free_address(), _free_address()
        command = [str(Path(sys.executable).with_name("toollatch")), "serve", "--state", state]
        command += ["--listen", grpcio, "--fast-listen", lane, *options]
        process = self._start(command, [grpcio, lane])
        return Sidecar(Server(_GRPC, [lane], [process]), Server(_GRPC, [grpcio], [process]))

    def _filled(self, started: Sidecar) -> Sidecar:
        sidecar.register(self.workload, started.lane.addresses[0])
        sidecar.create_conversations(self.workload, started.lane.addresses[0])
        return started

    def _valkey(self, append_only: Literal["yes", "no"]) -> Server:
        address = _free_address()
        host, port = address.split(":")
        command = [valkey_program(), "--bind", host, "--port", port]
        path = f"{self.enter_context(tempfile.TemporaryDirectory())}/valkey"  # it must be short
        command += ["--dir", tempfile.mkdtemp(dir=self.folder), "--unixsocket", path]
        # No snapshots and no rewrites of the log, which would share the server's core.
        command += ["--save", "", "--auto-aof-rewrite-percentage", "0"]
        command += ["--appendonly", append_only, "--appendfsync", "always"]
        return Server(_LUA, [address], [self._start(command, [address])], path)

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
        return Server(_EMPTY, [address], [self._start([*command, address], [address])])

    def _start(self, command: list[str], addresses: list[str]) -> int:
        pinned = [program("taskset"), "--cpu-list", ",".join(map(str, self._cores))]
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


def family_cpu_seconds(process: int) -> float:
    """With that of its children, living and dead."""
    dead = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[13:15]
    seconds = _cpu_seconds(process) + sum(map(int, dead)) / os.sysconf("SC_CLK_TCK")
    for child in Path(f"/proc/{process}/task/{process}/children").read_text().split():
        with suppress(LoadError, OSError):
            seconds += _cpu_seconds(int(child))
    return seconds


def _free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def _listening(address: str) -> bool:
    try:
        sockets.connect(address).close()
    except LoadError:
        return False
    return True
