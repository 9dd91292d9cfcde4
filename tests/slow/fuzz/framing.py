"""Fuzzes one fast lane connection, with the real service behind it.

An input is a script: steps with SEPARATOR between them, each an action, a number and a payload.
Most actions make sound frames, since random bytes seldom get past libnghttp2.
"""

import asyncio
import functools
import gzip
import logging
import struct

from google.protobuf.message import DecodeError

from tests.slow.fuzz.harness import fuzz
from tests.system.lane import frames
from toollatch import manifest
from toollatch.engine.engine import Engine
from toollatch.errors import Unimplemented
from toollatch.v1 import latch_pb2 as pb
from toollatch_sidecar.service._service import Meters, Service
from toollatch_sidecar.service.handlers import SERVICE
from toollatch_sidecar.transport import blocking
from toollatch_sidecar.transport._transport import LaneConnection, LaneState, method_table, prefetch

SEPARATOR = b"\xfe\xfe"
MANIFEST = """
unlisted: allow
tools:
  - {name: a, undoneBy: [e], validFor: 1h}
  - {name: e, event: true}
  - {name: b, prerequisites: [{tool: a, same: [k]}], rerun: allowedWithDifferentParameters,
     compareParameters: [k], rerunAfter: [{tool: c, same: [k]}], requiredBeforeFinish: true}
  - {name: c, prerequisites: [{anyOf: [a, b]}], blockedBy: [b], maxRuns: 2, rerunWindow: 1h}
  - {name: d, rerun: disabled, needsApproval: true}
"""
RULES = manifest.load(MANIFEST).rules
METHODS = [method.name for method in pb.DESCRIPTOR.services_by_name["LatchService"].methods]
PATHS = [f"/{SERVICE}/{name}" for name in METHODS] + ["/held", "/unknown"]
BLOCKS = [frames.header_block(path, {"grpc-encoding": "gzip"}) for path in PATHS]
HEADER_NAMES = ["content-type", "grpc-timeout", "grpc-encoding", "authorization", ":path"]
LAST_RUN = b"@"  # run ids are random, so a request names the latest with a row of these


class Script:
    """Plays the client and the transport of one connection."""

    def __init__(self):
        self.engine = Engine(clock=lambda: 1e9)
        self.engine.register("default", RULES)
        service = Service(self.engine, Meters())
        methods = method_table(service) | {
            # The service runs these on threads, which would make an input unrepeatable.
            path: functools.partial(blocking.answer, self.engine, path)
            for path in blocking.METHODS
        }
        table = {path: self.checked(path, handler) for path, handler in methods.items()}
        self.state = LaneState(
            table | {"/held": self.hold},
            self.authenticate,
            24 << 10,
            functools.partial(prefetch, service),
        )
        self.connection = LaneConnection(self.state)
        self.output = bytearray()
        self.held = []
        self.last_run = b""
        self.stream = -1
        self.reading = True
        self.paused = self.closing = False
        self.connection.connection_made(self)

    def checked(self, path, handler):
        name = path.rpartition("/")[2]

        def handle(request):
            if self.last_run:
                request = request.replace(LAST_RUN * len(self.last_run), self.last_run)
            reply = handler(request)
            answer = getattr(pb, f"{name}Response").FromString(reply)
            if name == "Admit" and answer.verdicts:
                self.last_run = answer.verdicts[-1].run.encode() or self.last_run
            if name != "Batch":  # there, a bad operation fails alone
                try:
                    getattr(pb, f"{name}Request").FromString(request)
                except DecodeError:
                    findings.append(f"{name} answered what protobuf cannot read: {request!r}")
            return reply

        return handle

    def authenticate(self, header, path):
        if header.startswith(b"x"):
            raise Unimplemented(header.decode(errors="replace") * 200)

    def hold(self, request):
        self.held.append((asyncio.get_running_loop().create_future(), request))
        return self.held[-1][0]

    # The transport.

    def write(self, data):
        assert not self.closing and not self.paused
        self.output += data

    def get_extra_info(self, name):
        return None

    def is_closing(self):
        return self.closing

    def abort(self):
        self.closing = True

    close = write_eof = abort

    def pause_reading(self):
        self.reading = False

    def resume_reading(self):
        self.reading = True

    def get_write_buffer_size(self):
        return 4096

    # The client.

    def send(self, data, piece=1 << 16):
        for start in range(0, len(data), piece):
            if self.reading and not self.closing:
                part = data[start : start + piece]
                self.connection.get_buffer(-1)[: len(part)] = part
                self.connection.buffer_updated(len(part))

    def open(self, block, flags=0):
        self.stream += 2
        return frames.headers(self.stream, block, flags)

    def earlier(self, number):
        return max(1, self.stream - 2 * (number % 4))

    def call(self, number, payload, compressed=0):
        head = self.open(BLOCKS[number % len(BLOCKS)])
        body = frames.data(self.stream, frames.message(payload, compressed))
        self.send(head + body, 1 << 16 if number < 128 else number - 127)

    def call_compressed(self, number, payload):
        self.call(number, gzip.compress(payload * (1 + number // 16), mtime=0), 1)

    def send_headers(self, number, payload):
        self.send(self.open(BLOCKS[number % len(BLOCKS)] + payload, number >> 7))

    def send_header_value(self, number, payload):
        changes = {HEADER_NAMES[number % len(HEADER_NAMES)]: payload}
        self.send(self.open(frames.header_block("/held", changes)))

    def send_data(self, number, payload):
        self.send(frames.data(self.earlier(number), payload, end=number & 4))

    def send_frame(self, number, payload):
        stream = self.earlier(number >> 4) if number & 64 else 0
        self.send(frames.frame(number % 16, sum(payload[:1]), stream, payload[1:]))

    def send_raw(self, number, payload):
        self.send(payload)

    def cancel(self, number, payload):
        self.send(frames.cancel(self.earlier(number)))

    def set_window(self, number, payload):
        setting = struct.pack(">HI", frames.INITIAL_WINDOW_SIZE, number)
        self.send(frames.frame(frames.SETTINGS, 0, 0, setting))

    def widen_window(self, number, payload):
        self.send(frames.window_update(self.earlier(number), 1 + number // 4))

    def settle(self, number, payload):
        if self.held:
            future, request = self.held.pop(number % len(self.held))
            future.cancel() if number & 128 else future.set_result(request)

    def toggle_pause(self, number, payload):
        self.paused = not self.paused
        (self.connection.pause_writing if self.paused else self.connection.resume_writing)()

    def go_away(self, number, payload):
        self.connection.go_away()


ACTIONS = [
    Script.call,
    Script.call_compressed,
    Script.send_headers,
    Script.send_header_value,
    Script.send_data,
    Script.send_frame,
    Script.send_raw,
    Script.cancel,
    Script.set_window,
    Script.widen_window,
    Script.settle,
    Script.toggle_pause,
    Script.go_away,
]


async def play(data):
    script = Script()
    script.send(frames.preface())
    for step in data.split(SEPARATOR):
        action, number = step[:2].ljust(2, b"\0")
        ACTIONS[action % 128 % len(ACTIONS)](script, number, step[2:])
        if action < 128:
            await asyncio.sleep(0)
    script.connection.connection_lost(None)
    while script.held:
        script.settle(0, b"")
    await asyncio.sleep(0)
    assert (script.state.buffered, script.state.working) == (0, 0)
    check_output(script.output)


def check_output(output):
    """It is whole frames, and a reply that ends is exactly one message."""
    bodies = {}
    at = 0
    while at < len(output):
        length = int.from_bytes(output[at : at + 3])
        kind, flags, stream = struct.unpack_from(">BBI", output, at + 3)
        at += 9 + length
        if kind == frames.DATA:
            bodies.setdefault(stream, bytearray()).extend(output[at - length : at])
        elif kind == frames.HEADERS and flags & frames.END_STREAM and stream in bodies:
            assert bodies[stream] == frames.message(bodies[stream][5:])
    assert at == len(output)


def seeds():
    def step(action, number=0, payload=b""):
        return bytes([ACTIONS.index(action), number]) + payload

    def call(name, action=Script.call, **fields):
        request = getattr(pb, f"{name}Request")(**fields)
        return step(action, METHODS.index(name), request.SerializeToString())

    calls = [{"tool": tool, "arguments": '{"k": [1, "x"]}', "approved": True} for tool in "bdza"]
    admit = {"conversation": "c", "calls": calls, "request_id": "r"}
    event = {"conversation": "c", "call": {"tool": "e"}, "outcome": 1, "request_id": "q"}
    query = {"conversation": "c", "explain": True}
    held = PATHS.index("/held")
    scripts = [
        [call("Admit", **admit), call("Query", **query), call("History", conversation="c")],
        *(
            [call("Admit", **admit), call("Record", conversation="c", run="@" * n, outcome=1)] * 2
            for n in range(12, 40)
        ),
        [call("Record", **event), call("Reset", conversation="c", tools=["e"])],
        [call("Batch", operations=[{"admit": admit}, {"record": event}, {"query": query}])],
        [call("Register", manifest=MANIFEST), call("Describe"), call("Delete", conversation="c")],
        [call("Register", tools=[{"name": "t", "max_runs": 2, "valid_for": {"seconds": 5}}])],
        [call("Query", Script.call_compressed, **query), step(Script.go_away)],
        [step(Script.set_window, 3), call("Query", **query), step(Script.widen_window, 8)],
        [step(Script.call, held, b"x"), step(Script.cancel), step(Script.settle)],
        [step(Script.call, held), *map(step, [Script.toggle_pause, Script.settle] * 2)],
        *(
            [step(Script.send_header_value, i, value), step(Script.send_data, 4, bytes(5))]
            for i, value in enumerate([b"application/grpc+proto", b"10m", b"deflate", b"xy"])
        ),
        [step(Script.send_headers, held), *(step(Script.send_data, 0, b"\0\0\0\1"),) * 3],
        [step(Script.send_headers, held)] * 30,
    ]
    return [SEPARATOR.join(script) for script in scripts]


findings = []


class Findings(logging.Handler):
    """An unforeseen error is logged, by the service, the lane or the loop."""

    def emit(self, record):
        findings.append(self.format(record))


def check(data):
    loop.run_until_complete(play(data))
    assert not findings, findings[0]


if __name__ == "__main__":
    logging.getLogger().addHandler(Findings(logging.ERROR))
    loop = asyncio.new_event_loop()
    fuzz(check, seeds(), "toollatch_sidecar.transport._transport")
