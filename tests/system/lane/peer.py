"""A bare HTTP/2 client that does only what a test tells it to."""

import collections
import contextlib
import itertools
import socket
import struct
from dataclasses import dataclass, field

import hpack

from tests.support.sidecar import PATIENCE
from tests.system.lane import frames


@dataclass
class Reply:
    blocks: list = field(default_factory=list)
    body: bytearray = field(default_factory=bytearray)
    reset: int | None = None
    ended: bool = False

    @property
    def code(self):
        return int(self.blocks[-1]["grpc-status"])

    @property
    def text(self):
        return self.blocks[-1]["grpc-message"]


class Peer:
    def __init__(self, port, opening=None):
        self.socket = socket.create_connection(("127.0.0.1", port), PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.replies = collections.defaultdict(Reply)
        self.settings = {}
        self.goaway = None  # (last stream, error code)
        self.pongs = 0
        self.closed = False
        self.streams = itertools.count(1, 2)
        self._input = self.socket.makefile("rb")
        self._decoder = hpack.Decoder()
        self.send(frames.preface() if opening is None else opening)

    def close(self):
        self._input.close()
        self.socket.close()

    def send(self, *parts):
        self.socket.sendall(b"".join(parts))

    def open(self, path, changes=None, flags=0):
        stream = next(self.streams)
        self.send(frames.headers(stream, frames.header_block(path, changes), flags))
        return stream

    def start(self, path, payload=b"", changes=None, *, body=None):
        stream = next(self.streams)
        self.send(
            frames.headers(stream, frames.header_block(path, changes)),
            frames.data(stream, frames.message(payload) if body is None else body),
        )
        return stream

    def call(self, *args, **options):
        return self.reply(self.start(*args, **options))

    def reply(self, stream):
        reply = self.replies[stream]
        self.read_until(lambda: reply.ended or reply.reset is not None)
        return reply

    def sync(self):
        """Returns once the server has read all that was sent, and acted on it."""
        for _ in range(2):  # a PING's answer overtakes the frames that were queued with it
            self.send(frames.frame(frames.PING, 0, 0, bytes(8)))
            self.read_until(lambda before=self.pongs: self.pongs > before)

    def read_until(self, condition):
        while not condition():
            assert not self.closed, f"the server hung up; GOAWAY: {self.goaway}"
            self._read_frame()

    def read_to_end(self):
        with contextlib.suppress(ConnectionResetError):
            self.read_until(lambda: self.closed)

    def _read_frame(self):
        head = self._input.read(9)
        length = int.from_bytes(head[:3])
        payload = self._input.read(length)
        if len(head + payload) < 9 + length:
            self.closed = True
            return
        kind, flags, stream = struct.unpack(">BBI", head[3:])
        match kind:
            case frames.DATA:
                self.replies[stream].body += payload
            case frames.HEADERS:
                self.replies[stream].blocks.append(dict(self._decoder.decode(payload)))
                self.replies[stream].ended = bool(flags & frames.END_STREAM)
            case frames.RST_STREAM:
                self.replies[stream].reset = int.from_bytes(payload)
            case frames.SETTINGS:
                self.settings.update(struct.iter_unpack(">HI", payload))
            case frames.PING:
                self.pongs += 1
            case frames.GOAWAY:
                self.goaway = struct.unpack(">II", payload[:8])
