"""Calls that end in every way leave no memory and no references behind.

`make test-leaks` makes a million of them.
"""

import gzip
import itertools
import os

import pytest

from tests.support.leaks import steady_growth
from tests.support.sidecar import eventually
from tests.system.lane import frames
from tests.system.lane.frames import data, message
from toollatch.v1 import latch_pb2 as pb
from toollatch_sidecar.service.handlers import SERVICE

CALLS = int(os.environ.get("LEAK_CALLS", 30_000))
TOKEN = {"authorization": "Bearer sesame"}
MANIFEST = "tools: [{name: a, rerun: allowedWithDifferentParameters}, {name: b, prerequisites: a}]"
LAPS = 12
LEAST_CONNECTIONS = 8  # in a lap
REPEATS = 20  # of each kind of call, on each connection


def kinds_of_call():
    """Each is a path, headers, a body, and the status that it gets (None: it is cancelled)."""

    def real(name, code=0, **fields):
        request = getattr(pb, f"{name}Request")(**fields).SerializeToString()
        return f"/{SERVICE}/{name}", TOKEN, message(request), code

    chat = {"conversation": "c"}
    call = {"tool": "a", "arguments": '{"order": [1, 2.5, {"id": "x"}]}'}
    admit = {**chat, "calls": [{"tool": "b"}, call, call, {"tool": "a", "arguments": "{"}]}
    return [
        real("Query", **chat, explain=True),
        real("Admit", **admit, request_id="r"),
        real("Record", **chat, call=call, outcome=pb.OUTCOME_SUCCEEDED),
        real("Record", 5, **chat, run="none", outcome=pb.OUTCOME_FAILED),
        real("Batch", operations=[{"query": chat}, {"admit": admit}, {}]),
        real("History", **chat),
        real("Reset", **chat, all=True),
        real("Delete", **chat),
        real("Query", 3),
        ("/t/Constant", TOKEN | {"grpc-timeout": "1H"}, message(b""), 0),
        ("/t/Count", TOKEN, message(bytes(20_000)), 0),
        ("/t/Later", TOKEN, message(b"hi"), 0),
        ("/t/Echo", TOKEN | {"grpc-encoding": "gzip"}, message(gzip.compress(b"hi"), 1), 0),
        ("/t/FailLater", TOKEN, message(b""), 5),
        ("/t/CancelLater", TOKEN, message(b""), 14),
        ("/t/Unknown", TOKEN, message(b""), 12),
        ("/t/Echo", {}, message(b""), 16),
        ("/t/Echo", TOKEN, message(b"cut short")[:-1], 13),
        ("/t/Later", TOKEN, message(b"cancelled"), None),
    ]


def connection_bytes():
    """All that one connection sends, and the status that each of its streams must get."""
    sent, codes = bytearray(), {}
    for stream, (path, changes, body, code) in zip(
        itertools.count(1, 2), kinds_of_call() * REPEATS
    ):
        sent += frames.headers(stream, frames.header_block(path, changes)) + data(stream, body)
        if code is None:
            sent += frames.cancel(stream)
        else:
            codes[stream] = code
    return sent, codes


def run_laps(start_server, calls, *extra):
    """The server's figures after each lap. `extra` is one more call for each connection to make."""
    server = start_server("--service", "--token", "sesame")
    server.metadata = tuple(TOKEN.items())
    server.call(f"/{SERVICE}/Register", pb.RegisterRequest(manifest=MANIFEST).SerializeToString())
    sent, codes = connection_bytes()
    figures = []
    for _ in range(LAPS):
        for _ in range(max(LEAST_CONNECTIONS, calls // LAPS // len(codes))):
            peer = server.peer()
            peer.send(sent)
            assert {stream: peer.reply(stream).code for stream in codes} == codes
            peer.streams = itertools.count(1_000_001, 2)
            if extra:
                assert peer.call(*extra, TOKEN).code == 0
            peer.send(data(peer.open("/t/Echo", TOKEN), message(b"left open"), end=False))
            peer.close()
            peer.replies.clear()
        eventually(lambda: server.stats()["connections"] == 1)
        figures.append(server.stats())
    return figures


def leaks(figures):
    """What changes steadily, by over half of what one for each connection would add."""
    changes = {"blocks": steady_growth(lap["blocks"] for lap in figures)}
    counts = list(zip(*(lap["references"] for lap in figures), strict=True))
    changes["references"] = max(map(steady_growth, counts))
    changes["dropped references"] = max(steady_growth(reversed(each)) for each in counts)
    return [what for what, change in changes.items() if change > LEAST_CONNECTIONS / 2]


def test_nothing_leaks(start_server):
    figures = run_laps(start_server, CALLS)
    assert leaks(figures) == []
    first, last = figures[0], figures[-1]
    assert last["peak"] - first["peak"] < 4 << 20
    assert (last["buffered"], last["working"]) == (first["buffered"], 0)


@pytest.mark.parametrize(("asked", "found"), [(b"an object", "blocks"), (b"", "references")])
@pytest.mark.heavy
def test_the_measure_sees_a_leak_of_one_for_each_connection(start_server, asked, found):
    assert leaks(run_laps(start_server, 0, "/t/Leak", asked)) == [found]
