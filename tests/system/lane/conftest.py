import contextlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import grpc
import pytest

from tests.support.needs import require
from tests.support.sidecar import PATIENCE
from tests.system.lane.peer import Peer
from toollatch.codec._http2 import library_missing

ROOT = Path(__file__).parents[3]


class Server:
    """Runs server.py, and fails the test if the server logs what the test has not read."""

    def __init__(self, stack, *options):
        require(library_missing() is None, library_missing())
        self.metadata = ()
        self._stack = stack
        self._log = stack.enter_context(tempfile.TemporaryFile("a+"))  # noqa: SIM115
        stack.callback(self._check_log)
        command = [sys.executable, "-m", "tests.system.lane.server", *map(str, options)]
        self.process = stack.enter_context(
            subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=self._log)
        )
        stack.callback(self.process.kill)
        self.port = int(self.process.stdout.readline())
        unlimited = [("grpc.max_receive_message_length", -1)]
        self.channel = stack.enter_context(
            grpc.insecure_channel(f"127.0.0.1:{self.port}", unlimited)
        )

    def peer(self, opening=None):
        return self._stack.enter_context(contextlib.closing(Peer(self.port, opening)))

    def call(self, path, request=b"", **options):
        method = self.channel.unary_unary(path)
        return method(request, timeout=PATIENCE, metadata=self.metadata, **options)

    def error(self, *args, **options):
        with pytest.raises(grpc.RpcError) as caught:
            self.call(*args, **options)
        return caught.value.code().name, caught.value.details()

    def stats(self):
        return json.loads(self.call("/t/Stats"))

    def take_log(self):
        self._log.seek(0)
        text = self._log.read()
        self._log.truncate(0)
        return text

    def _check_log(self):
        assert self.take_log() == ""


@pytest.fixture
def start_server():
    with contextlib.ExitStack() as stack:
        yield lambda *options: Server(stack, *options)


@pytest.fixture(scope="module")
def server():
    with contextlib.ExitStack() as stack:
        yield Server(stack)


@pytest.fixture
def peer(server):
    with contextlib.closing(Peer(server.port)) as peer:
        yield peer
