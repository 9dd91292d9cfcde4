"""Rows driven by ordinary Python code, one call at a time."""

import random
import secrets
import time
from collections.abc import Awaitable, Callable
from itertools import count, cycle

import grpc
import uvloop

from bench.compare.lab import Lab, Server
from bench.compare.results import Sample
from bench.compare.rows import Contender, Measure, Meter, Row
from bench.load.histogram import Histogram
from bench.load.script import SERIAL_BLANK, WrongAnswer
from bench.load.workload import SEND, Workload
from toollatch import AsyncClient, Call, Client, Latch, Outcome, Record
from toollatch.v1.latch_pb2 import QueryRequest
from toollatch.v1.latch_pb2_grpc import LatchServiceStub

Step = Callable[[str], int]  # given a conversation; gives how many tools were available
AsyncStep = Callable[[str], Awaitable[int]]

_CONVERSATIONS = 10_000  # that a caller visits
_CHANNEL_OPTIONS = [("grpc.enable_http_proxy", 0)]
_stub: Callable[[object], LatchServiceStub] = LatchServiceStub  # generated without types


def stub_query(lab: Lab, address: str) -> Step:
    channel = lab.enter_context(grpc.insecure_channel(address, _CHANNEL_OPTIONS))
    query, toolset = _stub(channel).Query, lab.workload.toolset
    return lambda name: len(query(QueryRequest(toolset=toolset, conversation=name)).available)


def client_query(lab: Lab, address: str) -> Step:
    client = lab.enter_context(Client(address, toolset=lab.workload.toolset))
    return lambda name: len(client.conversation(name).query().available)


def client_step(lab: Lab, address: str) -> Step:
    client = lab.enter_context(Client(address, toolset=lab.workload.toolset))
    return _agent_step(client, lab.workload)


def calling(work: str, caller: str, make: Callable[[Lab, str], Step], contender: Contender) -> Row:
    def prepare(lab: Lab) -> Measure:
        server = contender.start(lab)
        return _timed(make(lab, server.addresses[0]), lab.workload, server)

    return Row(work, f"{caller} to {contender.name}", prepare)


def embedded(work: str, store: str, durable: bool) -> Row:
    def prepare(lab: Lab) -> Measure:
        workload = lab.workload
        state = lab.folder / "embedded.db" if durable else "memory"
        latch = lab.enter_context(Latch(workload.manifest, state=state))
        for number, runs in enumerate(workload.histories):
            name = workload.conversation(number)
            latch.batch(Record("", name, Call(*run), Outcome.SUCCEEDED) for run in runs)
        return _timed(_agent_step(latch, workload), workload, None, len(workload.histories))

    return Row(work, f"embedded Latch, {store}", prepare)


def awaiting(work: str, contender: Contender, *, bare: bool) -> Row:
    """Query through AsyncClient, or through a bare grpc.aio stub."""

    def prepare(lab: Lab) -> Measure:
        server, toolset = contender.start(lab), lab.workload.toolset
        visits = _visits(lab.workload, _CONVERSATIONS)

        async def timed(step: AsyncStep, seconds: float) -> Sample:
            await step(visits[0][0])  # connects
            stopwatch = _Stopwatch(server, seconds)
            for name, right in cycle(visits):
                if not stopwatch.lap(await step(name), right):
                    break
            return stopwatch.sample()

        async def through_stub(seconds: float) -> Sample:
            async with grpc.aio.insecure_channel(server.addresses[0], _CHANNEL_OPTIONS) as channel:
                query = _stub(channel).Query

                async def step(name: str) -> int:
                    return len(
                        (await query(QueryRequest(toolset=toolset, conversation=name))).available
                    )

                return await timed(step, seconds)

        async def through_client(seconds: float) -> Sample:
            async with AsyncClient(server.addresses[0], toolset=toolset) as client:

                async def step(name: str) -> int:
                    return len((await client.conversation(name).query()).available)

                return await timed(step, seconds)

        return lambda seconds: uvloop.run((through_stub if bare else through_client)(seconds))

    return Row(work, f"{'bare stub' if bare else 'AsyncClient'} to {contender.name}", prepare)


def _agent_step(latch: Client | Latch, workload: Workload) -> Step:
    """Query, Admit and Record, around a tool that takes no time."""
    serials = count(secrets.randbits(63))

    def step(name: str) -> int:
        chat = latch.conversation(name)
        available = len(chat.query().available)
        arguments = workload.arguments_template.replace(SERIAL_BLANK, f"{next(serials):016x}")
        with chat.call(SEND, arguments):
            return available

    return step


def _timed(
    step: Step, workload: Workload, server: Server | None, conversations: int = _CONVERSATIONS
) -> Measure:
    visits = _visits(workload, conversations)

    def measure(seconds: float) -> Sample:
        stopwatch = _Stopwatch(server, seconds)
        for name, right in cycle(visits):
            if not stopwatch.lap(step(name), right):
                break
        return stopwatch.sample()

    return measure


def _visits(workload: Workload, most: int) -> list[tuple[str, int]]:
    """Conversations in a random order, each with how many tools it has available."""
    numbers = list(range(min(most, workload.conversations)))
    random.Random(1).shuffle(numbers)
    listings = workload.listings
    return [(workload.conversation(n), len(listings[n % len(listings)])) for n in numbers]


class _Stopwatch:
    def __init__(self, server: Server | None, seconds: float) -> None:
        self._meter, self._latencies = Meter(server), Histogram()
        self._last = time.perf_counter_ns()
        self._end = self._last + seconds * 1e9

    def lap(self, available: int, right: int) -> bool:
        """Ends a step, and says whether there is time for another."""
        if available != right:
            raise WrongAnswer(f"Query listed {available} tools, not {right}")
        now = time.perf_counter_ns()
        self._latencies.add(now - self._last)
        self._last = now
        return now < self._end

    def sample(self) -> Sample:
        return self._meter.sample(self._latencies.count, self._latencies)
