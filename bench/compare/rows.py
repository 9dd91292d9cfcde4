"""A row is one kind of work on one server. Most are driven by the load generator."""

import math
import os
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from itertools import cycle, islice
from typing import NamedTuple

from msgspec.structs import replace

from bench.compare.lab import Lab, Server
from bench.compare.results import Sample, Target
from bench.load.generator import Generator
from bench.load.histogram import Histogram
from bench.load.script import Mix
from bench.peers import sql

Measure = Callable[[float], Sample]  # runs for so many seconds


@dataclass(frozen=True)
class Row:
    work: str
    server: str
    prepare: Callable[[Lab], Measure]


class Comparison(NamedTuple):
    ours: Row
    theirs: Row
    target: Target | None = None


class Contender(NamedTuple):
    name: str
    start: Callable[[Lab], Server]


class Work(NamedTuple):
    name: str
    mix: Mix


class Shape(NamedTuple):
    connections: int
    depth: int  # requests in flight on each
    batch: int = 1
    sticky: bool = False  # each connection has conversations of its own

    def __str__(self) -> str:
        if self[:3] == (1, 1, 1):
            return "one at a time"
        batches = f" batches of {self.batch}" if self.batch > 1 else ""
        return f"{self.connections} x {self.depth}{batches}"


def loaded(work: Work, shape: Shape, contender: Contender) -> Row:
    def prepare(lab: Lab) -> Measure:
        server = contender.start(lab)
        addresses = islice(cycle(server.addresses), shape.connections)
        links = [server.dialect.link(address) for address in addresses]
        script = server.dialect.script(lab.workload)
        generator = Generator(script, links, shape.depth, shape.batch, sticky=shape.sticky)
        lab.enter_context(closing(generator))

        def measure(seconds: float) -> Sample:
            meter = Meter(server)
            result = generator.run(seconds, work.mix)
            sample = meter.sample(result.steps, result.latencies)
            if len(server.addresses) == shape.connections > 1:
                least = min(result.steps_by_link) * shape.connections / result.steps
                return replace(sample, least_share=least)
            return sample

        return measure

    return Row(f"{work.name}, {shape}", contender.name, prepare)


def pgbench(connections: int, contender: Contender) -> Row:
    def prepare(lab: Lab) -> Measure:
        server = contender.start(lab)

        def measure(seconds: float) -> Sample:
            meter = Meter(server, lambda: sum(os.times()[2:4]))  # of the children
            whole = math.ceil(seconds)
            pairs, rate = sql.run_pairs(lab.workload, server.addresses[0], connections, whole)
            return meter.sample(pairs, rate=rate)

        return measure

    return Row(f"Admit + Record, pgbench with {connections} connections", contender.name, prepare)


class Meter:
    """Counts time, and the CPU of both sides, from when it is made."""

    def __init__(self, server: Server | None, load_clock: Callable[[], float] = time.process_time):
        self._server_clock = server.cpu_seconds if server else lambda: 0.0
        self._store = server and server.store
        self._store_start = self._store.cpu_seconds() if self._store else 0.0
        self._load_clock = load_clock
        self._server_start, self._load_start = self._server_clock(), load_clock()
        self._start = time.perf_counter()

    def sample(
        self, steps: int, latencies: Histogram | None = None, rate: float | None = None
    ) -> Sample:
        store_seconds = self._store and self._store.cpu_seconds() - self._store_start
        return Sample(
            rate=rate or steps / (time.perf_counter() - self._start),
            load_cpu=(self._load_clock() - self._load_start) / steps * 1e6,
            server_cpu=(self._server_clock() - self._server_start) / steps * 1e6,
            store_cpu=store_seconds / steps * 1e6 if store_seconds else None,
            mean=latencies.mean() if latencies else None,
            p50=latencies.quantile(0.5) if latencies else None,
            p99=latencies.quantile(0.99) if latencies else None,
            p999=latencies.quantile(0.999) if latencies else None,
        )
