"""A lane that closes finishes what it began, and begins nothing more."""

import signal

import pytest

from tests.support.sidecar import PATIENCE, eventually
from tests.system.lane import frames
from tests.system.lane.frames import data, message


@pytest.mark.parametrize("loop", [[], ["--plain-asyncio"]], ids=["uvloop", "asyncio"])
def test_calls_in_flight_finish_after_goaway(start_server, loop):
    server = start_server(*loop)
    peer, idle = server.peer(), server.peer()
    working = peer.start("/t/Hold", b"working")
    arriving = peer.open("/t/Echo")
    peer.sync()
    idle.sync()

    server.process.terminate()
    peer.read_until(lambda: peer.goaway)
    assert peer.goaway == (arriving, frames.NO_ERROR)
    late = peer.start("/t/Crash")  # it would be logged if it ran
    peer.send(data(arriving, message(b"arriving")))
    assert peer.reply(arriving).body == message(b"arriving")
    server.process.send_signal(signal.SIGUSR1)
    assert peer.reply(working).body == message(b"working")

    peer.read_to_end()
    idle.read_to_end()
    assert not peer.replies[late].blocks
    assert idle.goaway == (0, frames.NO_ERROR)
    assert server.process.wait(PATIENCE / 2) == 0  # well inside the grace


def test_a_large_reply_survives_the_close(start_server):
    server = start_server()
    request = bytes(8 << 20)
    call = server.channel.unary_unary("/t/Hold").future(request)
    eventually(lambda: server.stats()["held"])
    witness = server.peer()
    witness.sync()
    server.process.terminate()
    witness.read_to_end()
    server.process.send_signal(signal.SIGUSR1)
    assert call.result() == request


def test_what_outlasts_the_grace_is_dropped_and_never_marked_safe_to_retry(start_server):
    server = start_server("--grace", 0.1)
    peer, stalled = server.peer(), server.peer()
    stream = peer.start("/t/Hold")
    peer.sync()
    stalled.start("/t/Make", b"%d" % (32 << 20))
    eventually(lambda: server.stats()["buffered"] > 1 << 20)
    server.process.terminate()
    assert server.process.wait(PATIENCE) == 0
    peer.read_to_end()
    assert peer.goaway == (stream, frames.NO_ERROR)
    assert not peer.replies
