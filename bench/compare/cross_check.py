"""Rows driven by other people's load generators. They repeat one request and check no answer."""

import re
import resource
import subprocess
from collections.abc import Callable

from bench.compare.lab import Lab, Server, program
from bench.compare.results import Sample
from bench.compare.rows import Contender, Measure, Meter, Row, Shape
from bench.load.script import LoadError
from toollatch.v1.latch_pb2 import QueryRequest


def h2load(shape: Shape, contender: Contender) -> Row:
    def prepare(lab: Lab) -> Measure:
        server, workload = contender.start(lab), lab.workload
        query = QueryRequest(toolset=workload.toolset, conversation=workload.conversation(0))
        body = lab.folder / "query"
        body.write_bytes(b"\0" + query.ByteSize().to_bytes(4) + query.SerializeToString())
        command = [program("h2load"), f"-c{shape.connections}", f"-m{shape.depth}", f"-d{body}"]
        command += ["-H", "content-type: application/grpc", "-H", "te: trailers"]
        command += [f"http://{server.addresses[0]}/toollatch.v1.LatchService/Query"]
        pattern = r"(?s)([\d.]+) req/s.* 0 failed, 0 errored"
        return _counted(server, lambda calls: [*command, f"-n{calls}"], pattern)

    return Row(f"Query, {shape}, by h2load", contender.name, prepare)


def redis_benchmark(shape: Shape, contender: Contender) -> Row:
    def prepare(lab: Lab) -> Measure:
        server = contender.start(lab)
        host, port = server.addresses[0].split(":")
        command = [program("valkey-benchmark", "redis-benchmark"), "-h", host, "-p", port, "-q"]
        command += ["-c", str(shape.connections), "-P", str(shape.depth)]
        query = ["FCALL_RO", "query", "1", lab.workload.conversation(0)]
        pattern = r"([\d.]+) requests per second"
        return _counted(server, lambda calls: [*command, "-n", str(calls), *query], pattern)

    return Row(f"Query, {shape}, by redis-benchmark", contender.name, prepare)


def _counted(server: Server, command: Callable[[int], list[str]], rate_pattern: str) -> Measure:
    """These tools take a number of calls, so each round's is set from the rate of the last."""
    rate = 100_000.0

    def measure(seconds: float) -> Sample:
        nonlocal rate
        calls = max(1000, int(rate * seconds))
        meter = Meter(server, load_clock=_children_cpu_seconds)
        done = subprocess.run(command(calls), capture_output=True, text=True, timeout=60 + seconds)
        if done.returncode or not (found := re.search(rate_pattern, done.stdout)):
            raise LoadError(f"{done.args[0]} failed:\n{done.stdout}{done.stderr}")
        rate = float(found[1])
        return meter.sample(calls, rate=rate)

    return measure


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
