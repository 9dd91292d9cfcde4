"""Whatever one client does, memory stays bounded and the others are served."""

import contextlib
import resource
import signal
import socket
import time

import pytest

from tests.support.needs import require
from tests.support.sidecar import eventually
from tests.system.lane import frames
from tests.system.lane.frames import cancel, data, message, prefix

MIB = 1 << 20
RESOURCE_EXHAUSTED = 8
THE_STATS_CALL = 1024  # what is buffered while nothing else is

both_loops = pytest.mark.parametrize("loop", [[], ["--plain-asyncio"]], ids=["uvloop", "asyncio"])


@contextlib.contextmanager
def growth_under(server, limit):
    before = server.stats()["peak"]
    yield
    assert server.stats()["peak"] - before < limit


def wait_until_nothing_is_held(server):
    def idle():
        stats = server.stats()
        return stats["buffered"] < 2 * THE_STATS_CALL and stats["working"] == 0

    eventually(idle, server.stats)


def calls(peer, count, path, payload=b"", then=lambda stream: b""):
    block = frames.header_block(path)
    streams = [next(peer.streams) for _ in range(count)]
    peer.send(*(frames.headers(s, block) + data(s, message(payload)) + then(s) for s in streams))
    return streams


@both_loops
def test_a_client_that_stops_reading_is_made_to_wait_and_loses_nothing(start_server, loop):
    server = start_server(*loop)
    peer = server.peer()
    with growth_under(server, 40 * MIB):
        streams = calls(peer, 120, "/t/Make", b"%d" % MIB)
        time.sleep(0.3)  # time enough to make every reply, if nothing held them back
        for stream in streams:
            assert peer.reply(stream).body == message(b"x" * MIB)
            del peer.replies[stream]
    wait_until_nothing_is_held(server)


def test_a_client_that_sends_and_never_reads_is_no_longer_read(start_server):
    server = start_server()
    peer = server.peer()
    peer.socket.settimeout(0.5)
    with growth_under(server, 40 * MIB), pytest.raises(TimeoutError):
        for _ in range(10_000):
            calls(peer, 1, "/t/Echo", bytes(60_000))
    peer.close()
    wait_until_nothing_is_held(server)


def test_a_client_that_opens_no_window_holds_up_only_its_own_calls(start_server):
    server = start_server()
    peer = server.peer(frames.preface(window=0))
    with growth_under(server, 40 * MIB):
        calls(peer, 500, "/t/Make", b"%d" % MIB)
        for _ in range(60):  # cancelled calls must not pile up behind the stalled ones
            calls(peer, 500, "/t/Count", then=cancel)
            peer.sync()
    assert server.stats()["counted"] == 0
    assert server.stats()["blocks"] < start_server().stats()["blocks"] + 10_000


def test_stalled_readers_are_dropped_once_they_fill_the_lane(start_server):
    server = start_server("--memory-limit", 20 * MIB)
    modest = server.peer(frames.preface(window=0))
    stream = modest.start("/t/Echo", b"kept")
    with growth_under(server, 60 * MIB):
        for _ in range(30):
            peer = server.peer(frames.preface(window=0))
            calls(peer, 100, "/t/Make", b"%d" % MIB)
            assert server.stats()["buffered"] <= 21 * MIB
        eventually(lambda: server.stats()["connections"] <= 4)
    modest.send(frames.window_update(stream, 100))
    assert modest.reply(stream).body == message(b"kept")


def test_the_connection_with_the_most_unfinished_requests_gives_way(start_server):
    server = start_server("--memory-limit", 8 * MIB)
    modest, greedy = server.peer(), server.peer()
    body = message(bytes(900_000))
    stream = modest.open("/t/Count")
    modest.send(data(stream, body[:-1], end=False))
    with growth_under(server, 30 * MIB), pytest.raises((ConnectionError, AssertionError)):
        for _ in range(80):
            greedy.send(data(greedy.open("/t/Count"), body[:-1], end=False))
            greedy.sync()
    assert server.call("/t/Echo", bytes(2 * MIB)) == bytes(2 * MIB)
    modest.send(data(stream, body[-1:]))
    assert modest.reply(stream).code == 0
    assert server.stats()["counted"] == 1


def test_an_announced_length_reserves_nothing(server, peer):
    for _ in range(1000):
        peer.send(data(peer.open("/t/Echo"), prefix(16 * MIB) + b"x", end=False))
    peer.sync()
    assert not peer.replies
    assert server.stats()["buffered"] < 2 * MIB


def test_streams_past_the_limit_are_refused_before_they_run(start_server):
    server = start_server()
    peer = server.peer(frames.preface(acknowledge=False))  # it has not yet seen the limit
    *accepted, extra = calls(peer, 1025, "/t/Hold")
    assert peer.reply(extra).reset == frames.REFUSED_STREAM
    eventually(lambda: server.stats()["held"] == 1024)
    server.call("/t/Release")
    assert {peer.reply(stream).code for stream in accepted} == {0}


def test_a_flood_of_cancellations_piles_up_no_work_and_keeps_its_connection(start_server):
    server = start_server()
    peer = server.peer()
    with growth_under(server, 20 * MIB):
        for _ in range(40):
            streams = calls(peer, 500, "/t/Hold")
            peer.sync()
            peer.send(*map(cancel, streams))
    assert server.stats()["held"] == 1024
    waiting = peer.start("/t/Echo", b"still here")
    server.call("/t/Release")
    assert peer.reply(waiting).body == message(b"still here")
    assert list(peer.replies) == [waiting]
    wait_until_nothing_is_held(server)


def test_work_left_by_closed_connections_is_bounded_too(start_server):
    server = start_server("--memory-limit", 4 * MIB)
    for _ in range(20):
        peer = server.peer()
        stream = peer.start("/t/Hold", bytes(MIB // 2))
        peer.sync()
        peer.close()
    assert peer.replies[stream].code == RESOURCE_EXHAUSTED
    server.process.send_signal(signal.SIGUSR1)
    eventually(lambda: server.peer().call("/t/Echo").code == 0)
    wait_until_nothing_is_held(server)


@both_loops
def test_a_reply_may_find_its_connection_gone(start_server, loop):
    server = start_server(*loop)
    for ending in (socket.SHUT_WR, socket.SHUT_RDWR):
        peer = server.peer()
        calls(peer, 10, "/t/Hold")
        peer.sync()
        calls(peer, 200, "/t/FailLater")
        peer.socket.shutdown(ending)
    eventually(lambda: server.stats()["connections"] == 1)
    server.call("/t/Release")
    wait_until_nothing_is_held(server)


def test_slow_calls_take_turns_with_other_clients(start_server):
    server = start_server()
    peer = server.peer()
    calls(peer, 1000, "/t/Slow")
    assert 0 < eventually(lambda: server.stats()["counted"]) < 1000


def test_a_thousand_idle_connections(start_server):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    require(hard == resource.RLIM_INFINITY or hard >= 2048, "needs 2,048 open files")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
    server = start_server()
    with growth_under(server, 64 * MIB):
        peers = [server.peer(opening) for opening in (None, b"") * 500]
        eventually(lambda: server.stats()["connections"] == 1001)
        assert all(peer.call("/t/Echo", b"hi").code == 0 for peer in peers[::2])
    for peer in peers:
        peer.close()
    eventually(lambda: server.stats()["connections"] == 1)
