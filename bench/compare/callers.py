"""Rows driven by ordinary Python code. A step is Query, Admit and Record, around no work."""

import asyncio
import os
import random
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import cache, partial
from itertools import count, cycle
from typing import Any, NamedTuple

import psycopg
import redis
import redis.asyncio

from bench.compare.lab import Lab, Server
from bench.compare.results import Sample
from bench.compare.rows import Contender, Measure, Meter, Row
from bench.load.histogram import Histogram
from bench.load.script import SERIAL_BLANK, WrongAnswer
from bench.load.workload import SEND, Workload
from toollatch import AsyncClient, Call, Client, Latch, Outcome, Record

# Given a conversation and a call's arguments, it gives how many tools were available.
Step = Callable[[str, str], int]
AsyncStep = Callable[[str, str], Awaitable[int]]

_CONVERSATIONS = 10_000  # that a row visits
_serials = count(secrets.randbits(63))


class Library(NamedTuple):
    """How a program uses a server. Each function makes a step for each of so many workers."""

    name: str
    async_name: str
    steps: Callable[[Lab, str, int], list[Step]]
    async_steps: Callable[[Lab, str, int], AbstractAsyncContextManager[list[AsyncStep]]] | None


def _latch_step(latch: Client | Latch, name: str, arguments: str) -> int:
    chat = latch.conversation(name)
    available = len(chat.query().available)
    with chat.call(SEND, arguments):
        return available


def _client_steps(lab: Lab, address: str, workers: int) -> list[Step]:
    client = lab.enter_context(Client(address, toolset=lab.workload.toolset))
    return [partial(_latch_step, client)] * workers


@asynccontextmanager
async def _async_client_steps(
    lab: Lab, address: str, workers: int
) -> AsyncIterator[list[AsyncStep]]:
    async def step(name: str, arguments: str) -> int:
        chat = client.conversation(name)
        available = len((await chat.query()).available)
        async with chat.call(SEND, arguments):
            return available

    async with AsyncClient(address, toolset=lab.workload.toolset) as client:
        yield [step] * workers


# redis-py is at its quickest with a connection for each worker, which skips its pool.
_REDIS_OPTIONS = {"decode_responses": True, "single_connection_client": True}


def _redis_steps(lab: Lab, address: str, workers: int) -> list[Step]:
    def step(peer: redis.Redis, name: str, arguments: str) -> int:
        available = len(peer.fcall_ro("cached_query", 1, name).split(","))
        verdict = peer.fcall("admit", 1, name, SEND, arguments, os.urandom(16).hex())
        peer.fcall("record", 1, name, "S", _run_in(verdict))
        return available

    peers = [redis.from_url(_url(address), **_REDIS_OPTIONS) for _ in range(workers)]
    return [partial(step, lab.enter_context(peer)) for peer in peers]


@asynccontextmanager
async def _async_redis_steps(
    lab: Lab, address: str, workers: int
) -> AsyncIterator[list[AsyncStep]]:
    async def step(peer: redis.asyncio.Redis, name: str, arguments: str) -> int:
        available = len((await peer.fcall_ro("cached_query", 1, name)).split(","))
        verdict = await peer.fcall("admit", 1, name, SEND, arguments, os.urandom(16).hex())
        await peer.fcall("record", 1, name, "S", _run_in(verdict))
        return available

    peers = [redis.asyncio.from_url(_url(address), **_REDIS_OPTIONS) for _ in range(workers)]
    try:
        yield [partial(step, peer) for peer in peers]
    finally:
        for peer in peers:
            await peer.aclose()


def _psycopg_steps(lab: Lab, address: str, workers: int) -> list[Step]:
    @cache
    def listing(ran: str) -> list[str]:
        return lab.workload.available(set(ran.split(",")))

    def step(cursor: psycopg.Cursor[Any], name: str, arguments: str) -> int:
        [[ran]] = cursor.execute("SELECT ran(%s)", [name])
        call = [name, SEND, arguments, os.urandom(16).hex()]
        [[run]] = cursor.execute("SELECT admit(%s, %s, %s, %s)", call)
        if run is None:
            raise WrongAnswer("a new call was not admitted")
        cursor.execute("SELECT record_outcome(%s, 'S')", [run])
        return len(listing(ran))

    peers = [psycopg.connect(address, autocommit=True, prepare_threshold=0) for _ in range(workers)]
    return [partial(step, lab.enter_context(peer).cursor(binary=True)) for peer in peers]


def _url(address: str) -> str:
    if not redis.utils.HIREDIS_AVAILABLE:
        raise WrongAnswer("redis-py is not at its best: install hiredis")
    return address.replace("unix:", "unix://") if "unix:" in address else f"redis://{address}"


def _run_in(verdict: str) -> str:
    if verdict[0] != "+":
        raise WrongAnswer(f"a new call was not admitted: {verdict}")
    return verdict[1:]


CLIENT = Library("Client", "AsyncClient", _client_steps, _async_client_steps)
REDIS_PY = Library("redis-py", "redis.asyncio", _redis_steps, _async_redis_steps)
PSYCOPG = Library("psycopg", "", _psycopg_steps, None)


def in_threads(threads: int, library: Library, contender: Contender) -> Row:
    def prepare(lab: Lab) -> Measure:
        server = contender.start(lab)
        return _threaded(library.steps(lab, server.addresses[0], threads), lab.workload, server)

    work = "Python step, " + ("one at a time" if threads == 1 else f"{threads} threads")
    return Row(work, f"{library.name} to {contender.name}", prepare)


def in_tasks(tasks: int, library: Library, contender: Contender) -> Row:
    def prepare(lab: Lab) -> Measure:
        server, visits = contender.start(lab), _Visits(lab.workload, _CONVERSATIONS)

        async def work(step: AsyncStep, stopwatch: _Stopwatch) -> None:
            while started := stopwatch.start():
                name, arguments, right = visits.next()
                stopwatch.stop(started, await step(name, arguments), right)

        async def measure(seconds: float) -> Sample:
            assert library.async_steps
            async with library.async_steps(lab, server.addresses[0], tasks) as steps:
                for step in steps:
                    await step(*visits.next()[:2])  # connects
                stopwatch = _Stopwatch(server, seconds)
                await asyncio.gather(*(work(step, stopwatch) for step in steps))
                return stopwatch.sample()

        return lambda seconds: asyncio.run(measure(seconds))

    work = "Python step, " + ("one task" if tasks == 1 else f"{tasks} tasks")
    return Row(work, f"{library.async_name} to {contender.name}", prepare)


def embedded(store: str, durable: bool) -> Row:
    def prepare(lab: Lab) -> Measure:
        workload = lab.workload
        state = lab.folder / "embedded.db" if durable else "memory"
        latch = lab.enter_context(Latch(workload.manifest, state=state))
        for number, runs in enumerate(workload.histories):
            name = workload.conversation(number)
            latch.batch(Record("", name, Call(*run), Outcome.SUCCEEDED) for run in runs)
        return _threaded([partial(_latch_step, latch)], workload, None, len(workload.histories))

    return Row("Python step, one at a time", f"embedded Latch, {store}", prepare)


def _threaded(
    steps: list[Step], workload: Workload, server: Server | None, most: int = _CONVERSATIONS
) -> Measure:
    visits = _Visits(workload, most)

    def work(stopwatch: _Stopwatch, step: Step) -> None:
        while started := stopwatch.start():
            name, arguments, right = visits.next()
            stopwatch.stop(started, step(name, arguments), right)

    def measure(seconds: float) -> Sample:
        stopwatch = _Stopwatch(server, seconds)
        with ThreadPoolExecutor(len(steps)) as threads:
            list(threads.map(partial(work, stopwatch), steps))
        return stopwatch.sample()

    return measure


class _Visits:
    """Conversations in a random order, each with new arguments and its count of available tools."""

    def __init__(self, workload: Workload, most: int) -> None:
        numbers = list(range(min(most, workload.conversations)))
        random.Random(1).shuffle(numbers)
        listings = workload.listings
        self._before, _, self._after = workload.arguments_template.partition(SERIAL_BLANK)
        self._order = cycle(
            [(workload.conversation(n), len(listings[n % len(listings)])) for n in numbers]
        )

    def next(self) -> tuple[str, str, int]:
        name, right = next(self._order)
        return name, f"{self._before}{next(_serials):016x}{self._after}", right


class _Stopwatch:
    def __init__(self, server: Server | None, seconds: float) -> None:
        self._meter, self._latencies = Meter(server), Histogram()
        self._end = time.perf_counter_ns() + seconds * 1e9

    def start(self) -> int:
        """Gives 0 once there is no time for another step."""
        now = time.perf_counter_ns()
        return now if now < self._end or not self._latencies.count else 0

    def stop(self, started: int, available: int, right: int) -> None:
        if available != right:
            raise WrongAnswer(f"Query listed {available} tools, not {right}")
        self._latencies.add(time.perf_counter_ns() - started)

    def sample(self) -> Sample:
        return self._meter.sample(self._latencies.count, self._latencies)
