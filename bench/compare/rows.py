"""A row is one kind of work on one server. Most are driven by the load generator."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from itertools import cycle, islice
from typing import NamedTuple

from bench.compare.lab import Lab, Server
from bench.compare.results import Sample, Target
from bench.load.generator import Generator
from bench.load.histogram import Histogram
from bench.load.script import Mix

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

    def __str__(self) -> str:
        if self == (1, 1, 1):
            return "one at a time"
        batches = f" batches of {self.batch}" if self.batch > 1 else ""
        return f"{self.connections} x {self.depth}{batches}"


def loaded(work: Work, shape: Shape, contender: Contender) -> Row:
    def prepare(lab: Lab) -> Measure:
        server = contender.start(lab)
        addresses = islice(cycle(server.addresses), shape.connections)
        links = [server.dialect.link(address) for address in addresses]
        generator = Generator(server.dialect.script(lab.workload), links, shape.depth, shape.batch)
        lab.enter_context(closing(generator))

        def measure(seconds: float) -> Sample:
            meter = Meter(server)
            result = generator.run(seconds, work.mix)
            return meter.sample(result.steps, result.latencies)

        return measure

    return Row(f"{work.name}, {shape}", contender.name, prepare)


class Meter:
    """Counts time, and the CPU of both sides, from when it is made."""

    def __init__(self, server: Server | None, load_clock: Callable[[], float] = time.process_time):
        self._server_clock = server.cpu_seconds if server else lambda: 0.0
        self._load_clock = load_clock
        self._server_start, self._load_start = self._server_clock(), load_clock()
        self._start = time.perf_counter()

    def sample(
        self, steps: int, latencies: Histogram | None = None, rate: float | None = None
    ) -> Sample:
        return Sample(
            rate=rate or steps / (time.perf_counter() - self._start),
            load_cpu=(self._load_clock() - self._load_start) / steps * 1e6,
            server_cpu=(self._server_clock() - self._server_start) / steps * 1e6,
            mean=latencies.mean() if latencies else None,
            p50=latencies.quantile(0.5) if latencies else None,
            p99=latencies.quantile(0.99) if latencies else None,
            p999=latencies.quantile(0.999) if latencies else None,
        )
