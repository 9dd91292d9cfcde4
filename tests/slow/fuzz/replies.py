"""Fuzzes the native client: its session with what a server sends, and its codec with the replies.

An input is a script: steps with SEPARATOR between them, each an action, a number and a payload.
Most actions make sound frames, since random bytes seldom get past libnghttp2.
"""

import asyncio
import socket
from contextlib import suppress

import hpack

from tests.slow.fuzz.harness import fuzz
from tests.system.lane import frames
from toollatch import Admit, Call, Internal, InvalidArgument, Query, Record
from toollatch.client._client import Link, Multiplexer
from toollatch.codec._codec import decode_answer, decode_results
from toollatch.errors import CallFailed
from toollatch.v1 import latch_pb2 as pb

SEPARATOR = b"\xfe\xfe"
REQUESTS = [Query("", "c"), Admit("", "c", [Call("a")]), Record("", "c", "run", 1)]
HEADER_NAMES = ["grpc-status", "grpc-message", ":status"]


class Script:
    """Plays the server, and the event loop."""

    def __init__(self):
        self.create_future = lambda: asyncio.Future(loop=LOOP)
        self.server, client = socket.socketpair()
        self.server.setblocking(False)
        self.multiplexer = Multiplexer(Link(client), self)
        self.replies = []
        self.send_raw(0, frames.frame(frames.SETTINGS, 0, 0))

    def add_reader(self, *ignored):
        return self

    add_writer = remove_reader = remove_writer = call_soon = call_later = cancel = add_reader

    def stream(self, number):
        return number % (len(self.replies) + 1) * 2 + 1

    def send_raw(self, number, payload):
        with suppress(OSError):
            self.server.send(payload)
            self.server.recv(1 << 20)
        self.multiplexer.on_readable()

    def call(self, number, payload):
        if self.multiplexer.usable():
            timeout = 60 if number % 4 else -1
            self.replies.append(self.multiplexer.call(b"/a/b", payload * number, timeout)())
            self.multiplexer.flush()

    def send_header(self, number, payload):
        block = hpack.Encoder().encode([(HEADER_NAMES[number % 3], payload, True)])
        self.send_raw(0, frames.headers(self.stream(number >> 3), block, number >> 2 & 1))

    def send_data(self, number, payload):
        self.send_raw(0, frames.data(self.stream(number >> 1), payload, end=number & 1))

    def send_frame(self, number, payload):
        flags, stream = payload[:2].ljust(2, b"\0")
        self.send_raw(0, frames.frame(number % 12, flags, stream % 8, payload[2:]))

    def reply(self, number, payload):
        self.send_header(number % 32 << 3, b"0")
        self.send_data(number % 32 << 1 | 1, frames.message(payload))

    def expire(self, number, payload):
        self.multiplexer.check_deadlines()

    def retire(self, number, payload):
        self.multiplexer.retire()


ACTIONS = [
    Script.call,
    Script.reply,
    Script.send_header,
    Script.send_data,
    Script.send_frame,
    Script.send_raw,
    Script.expire,
    Script.retire,
]


def check(data):
    script = Script()
    for step in data.split(SEPARATOR):
        action, number = step[:2].ljust(2, b"\0")
        ACTIONS[action % len(ACTIONS)](script, number, step[2:])
    script.server.close()
    while not script.multiplexer.closed.done():
        script.multiplexer.on_readable()
    for reply in script.replies:  # each has ended, one way or the other
        with suppress(CallFailed):
            check_decoding(reply.result())


def check_decoding(reply):
    with suppress(InvalidArgument, Internal):
        decode_results(REQUESTS, reply)
    for request in REQUESTS:
        with suppress(InvalidArgument, Internal):
            decode_answer(request, reply)


def seeds():
    def step(action, number=0, payload=b""):
        return bytes([ACTIONS.index(action), number]) + payload

    verdict = {"tool": "a", "allowed": True, "run": "1", "reason": 3, "tools": ["b"], "result": ""}
    query = pb.QueryResponse(available=["a"], hidden=[verdict], revision="r", withheld=["b"])
    admit = pb.AdmitResponse(verdicts=[verdict])
    record = pb.RecordResponse(run="1", violation=verdict, warnings=["w"], outcome=1)
    batch = pb.BatchResponse(results=[{"query": query}, {"admit": admit}, {"error": {"code": 5}}])
    call = step(Script.call, 1, b"x")
    scripts = [
        *(
            [call, step(Script.reply, 0, m.SerializeToString())]
            for m in (query, admit, record, batch)
        ),
        [call, step(Script.send_header, 1, b"a%20b"), step(Script.send_header, 6, b"5")],
        [call, call, step(Script.send_frame, frames.GOAWAY, b"\0\0\0\0\0\1\0\0\0\0")],
        [call, step(Script.send_frame, frames.RST_STREAM, b"\0\1\0\0\0\7")],
        [step(Script.call, 252, bytes(400)), step(Script.expire), step(Script.retire)],
        [step(Script.call, 255, bytes(400)), step(Script.send_header, 6, b"12")],
    ]
    return [SEPARATOR.join(script) for script in scripts]


if __name__ == "__main__":
    LOOP = asyncio.new_event_loop()
    fuzz(check, seeds(), "toollatch.client._client")
