"""Rows driven by ordinary TypeScript code, in clients/typescript/bench/step.ts."""

import json
import random
import subprocess
from pathlib import Path

from bench.compare.lab import Lab, Missing, program
from bench.compare.results import Sample, Target
from bench.compare.rows import Comparison, Contender, Measure, Row
from bench.load.script import SERIAL_BLANK, LoadError
from bench.load.workload import SEND, Workload

_PROGRAM = Path(__file__).parents[2] / "clients/typescript/dist/bench/step.js"
_CONVERSATIONS = 10_000  # that a row visits
_WARM_UP_SECONDS = 3.0  # for the JIT compiler


def node_steps(ours: Contender, theirs: Contender, on_socket: Contender) -> list[Comparison]:
    def versus(in_flight: int, peer: Contender, target: Target | None) -> Comparison:
        return Comparison(
            _row(in_flight, "toollatch", ours), _row(in_flight, "ioredis", peer), target
        )

    return [
        versus(50, theirs, Target("≥", 2)),
        versus(50, on_socket, Target("≥", 2)),
        versus(1, theirs, None),
    ]


def _row(in_flight: int, library: str, contender: Contender) -> Row:
    def prepare(lab: Lab) -> Measure:
        if not _PROGRAM.exists():
            raise Missing("it needs `make client-typescript`")
        server = contender.start(lab)
        command = [program("node"), str(_PROGRAM), library, server.addresses[0], str(in_flight)]
        node = lab.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        )

        def measure(seconds: float) -> Sample:
            assert node.stdout
            before = server.cpu_seconds()
            print(seconds, file=node.stdin, flush=True)
            if not (line := node.stdout.readline()):
                raise LoadError(f"the Node program for {library} has exited")
            figures = json.loads(line)
            server_cpu = (server.cpu_seconds() - before) / figures.pop("steps") * 1e6
            return Sample(server_cpu=server_cpu, **figures)

        print(_described(lab.workload), file=node.stdin, flush=True)
        measure(_WARM_UP_SECONDS)
        return measure

    work = "Node step, " + ("one at a time" if in_flight == 1 else f"{in_flight} in flight")
    return Row(work, f"{library} to {contender.name}", prepare)


def _described(workload: Workload) -> str:
    numbers = list(range(min(_CONVERSATIONS, workload.conversations)))
    random.Random(1).shuffle(numbers)
    listings = workload.listings
    visits = [(workload.conversation(n), len(listings[n % len(listings)])) for n in numbers]
    arguments = workload.arguments_template.split(SERIAL_BLANK)
    return json.dumps(
        {"toolset": workload.toolset, "tool": SEND, "arguments": arguments, "visits": visits}
    )
