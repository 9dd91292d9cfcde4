"""The native channels against a lane whose handlers do as a test asks."""

import asyncio
import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import uvloop

from tests.support.leaks import allocated_blocks, steady_growth
from tests.support.sidecar import PATIENCE, eventually
from tests.support.signals import freeze
from toollatch import AsyncClient, Client, LatchError, NotFound, Unavailable
from toollatch.client._client import Link, Multiplexer

CALLS = int(os.environ.get("LEAK_CALLS", 30_000)) // 10
LAPS = 6
LOOPS = pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])


def address_of(server):
    return f"127.0.0.1:{server.port}"


@pytest.fixture
def client(server):
    with Client(address_of(server), timeout=PATIENCE) as client:
        yield client


@pytest.mark.parametrize("size", [0, 1, 16_379, 16_380, 65_536, 300_000, 16 << 20])
def test_a_message_of_any_size_goes_both_ways(server, client, size):
    async def awaited():
        async with AsyncClient(address_of(server), timeout=PATIENCE) as client:
            return await client.unary("/t/Echo", message)

    message = os.urandom(size)
    assert client.unary("/t/Echo", message) == message
    assert asyncio.run(awaited()) == message


def test_an_error_keeps_its_text_and_a_large_request_can_be_refused_early(client):
    with pytest.raises(NotFound, match=r"^100% é =41\nlost$"):
        client.unary("/t/Fail", "100% é =41\nlost".encode())
    with pytest.raises(LatchError, match="no such method"):
        client.unary("/t/Unknown", bytes(16 << 20))
    assert client.unary("/t/Echo", b"next") == b"next"


def test_each_thread_gets_its_own_reply_and_connections_are_bounded(start_server):
    server = start_server()
    requests = [b"%d" % number for number in range(80)]
    with Client(address_of(server), timeout=PATIENCE) as client, ThreadPoolExecutor(80) as threads:
        replies = [threads.submit(client.unary, "/t/Hold", request) for request in requests]
        eventually(lambda: server.stats()["held"] == 64)
        eventually(lambda: server.stats()["connections"] == 64 + 1)
        eventually(lambda: server.call("/t/Release") or all(reply.done() for reply in replies))
    assert [reply.result() for reply in replies] == requests


@LOOPS
def test_more_tasks_than_streams_share_one_connection(start_server, run):
    server = start_server()
    requests = [b"%d" % number for number in range(3000)]

    async def main():
        async with AsyncClient(address_of(server), timeout=PATIENCE) as client:
            replies = await asyncio.gather(*(client.unary("/t/Later", each) for each in requests))
            eventually(lambda: server.stats()["connections"] == 1 + 1)
            return replies

    assert run(main()) == requests


@LOOPS
def test_a_call_past_its_deadline_leaves_the_others_alone(start_server, run):
    server = start_server()

    async def main():
        async with AsyncClient(address_of(server), timeout=0.3) as client:
            with pytest.raises(Unavailable, match="deadline"):
                await client.unary("/t/Hold", b"late")
            server.call("/t/Release")
            client._timeout = PATIENCE
            return await client.unary("/t/Echo", b"next")

    assert run(main()) == b"next"


@LOOPS
def test_calls_fail_when_the_server_dies_with_their_requests_unread(start_server, run, caplog):
    server = start_server()

    async def main():
        async with AsyncClient(address_of(server), timeout=PATIENCE) as client:
            await client.health()
            freeze(server.process)
            calls = asyncio.gather(
                *(client.unary("/t/Hold", bytes(size)) for size in (1, 1 << 20)),
                return_exceptions=True,
            )
            asyncio.get_running_loop().call_later(0.05, server.process.kill)
            return await calls

    for error in run(main()):
        assert isinstance(error, Unavailable)
        assert "deadline" not in str(error)
    assert not caplog.text


@LOOPS
def test_a_client_that_is_dropped_closes_its_connection(start_server, run):
    server = start_server()

    async def main():
        Client(address_of(server), timeout=PATIENCE).unary("/t/Echo", b"")
        await AsyncClient(address_of(server), timeout=PATIENCE).unary("/t/Echo", b"")
        await asyncio.to_thread(eventually, lambda: server.stats()["connections"] == 1)

    run(main())


@pytest.mark.skipif(sys.platform != "linux", reason="needs sockets that keep each write apart")
async def test_a_lone_call_goes_at_once_and_the_rest_of_a_turn_share_a_write(server):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    multiplexer = Multiplexer(Link(ours), asyncio.get_running_loop())
    with theirs:
        for _ in range(20):
            multiplexer.call(b"/t/Echo", b"a request", PATIENCE)
        assert theirs.recv(1 << 16, socket.MSG_DONTWAIT).count(b"a request") == 1
        await asyncio.sleep(0)
        assert theirs.recv(1 << 16, socket.MSG_DONTWAIT).count(b"a request") == 19
    await multiplexer.closed


def test_nothing_leaks(server):
    paths = ["/t/Echo", "/t/Later", "/t/Fail", "/t/Unknown", "/t/CancelLater"] * 20

    async def calls_on_new_connections():
        with Client(address_of(server), timeout=PATIENCE) as blocking:
            for path in paths:
                with suppress(LatchError):
                    blocking.unary(path, b"hello")
        async with AsyncClient(address_of(server), timeout=PATIENCE) as client:
            await client.health()
            tasks = [asyncio.create_task(client.unary(path, b"hello")) for path in paths]
            await asyncio.sleep(0)
            tasks[1].cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def held_after(calls):
        for _ in range(calls // len(paths)):
            asyncio.run(calls_on_new_connections())
        return allocated_blocks(), len(os.listdir("/dev/fd"))  # noqa: PTH208

    blocks, files = zip(*(held_after(CALLS // LAPS) for _ in range(LAPS)), strict=True)
    assert steady_growth(blocks) < 20  # one kind of call that leaked one object would add 100
    assert steady_growth(files) <= 0
