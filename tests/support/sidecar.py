"""A real `toollatch serve` process on free ports."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import grpc
import pytest

from tests.support.needs import require

TOOLLATCH = str(Path(sys.executable).with_name("toollatch"))
PATIENCE = 60  # seconds; only a hang takes this long, even on a busy machine

# Attributes of a Sidecar: `getattr(sidecar, port)`.
PORTS = [pytest.param("address", id="grpcio"), pytest.param("fast_address", id="lane")]


def environment(extra=None):
    """This process's environment, without the developer's own toollatch settings."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("TOOLLATCH_")}
    return inherited | {name: str(value) for name, value in (extra or {}).items()}


def toollatch(*args, env=None, **options):
    """Runs a command to its end."""
    return subprocess.run(
        [TOOLLATCH, *map(str, args)],
        env=environment(env),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        **options,
    )


def open_channel(address, credentials=None):
    """A connection of its own, through no proxy."""
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
    if credentials:
        return grpc.secure_channel(address, credentials, options)
    return grpc.insecure_channel(address, options)


def eventually(condition, explain=lambda: ""):
    """Waits for a true value, and returns it."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"it never happened\n{explain()}"
        time.sleep(0.01)
    return value


class Sidecar:
    """`serve_args` may override either address. With `state=None` it uses the default state."""

    def __init__(self, *serve_args, state="memory", env=None):
        self._args = [*(["--state", str(state)] if state else []), *map(str, serve_args)]
        self._env = env
        self._output = tempfile.NamedTemporaryFile("ab")  # noqa: SIM115 (outlives each process)
        self._fast_address = None
        self.address = None
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        if self.process.poll() is None:
            self.stop()

    @property
    def fast_address(self):
        require(self._fast_address, "the fast lane needs libnghttp2")
        return self._fast_address

    @property
    def http_address(self):
        """With `--http-listen`."""
        return re.findall(r'HTTP is on ([^\s"]+)', self.log)[-1]

    @property
    def log(self):
        return Path(self._output.name).read_text()

    def wait_for_log(self, pattern):
        return eventually(lambda: re.search(pattern, self.log), lambda: self.log)

    def start(self):
        """Returns once it serves. A second start takes the same ports."""
        # With port 0 here, the default fast lane takes a free port too.
        listen = ["--listen", self.address or "127.0.0.1:0"]
        if self._fast_address:
            listen += ["--fast-listen", self._fast_address]
        earlier = len(self.log)
        self.process = subprocess.Popen(
            [TOOLLATCH, "serve", *listen, *self._args],
            env=environment(self._env),
            stdout=self._output,
            stderr=subprocess.STDOUT,
        )

        def ready():
            assert self.process.poll() is None, f"the sidecar exited:\n{self.log[earlier:]}"
            return re.search(
                r'Serving on ([^\s"]+)(?: and, fast, on ([^\s"]+))?"?.*\n', self.log[earlier:]
            )

        try:
            self.address, self._fast_address = eventually(ready, lambda: self.log).groups()
        except BaseException:
            self.kill()
            raise
        return self

    def stop(self):
        """Sends SIGTERM, and returns the exit code."""
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        if self.process.poll() is None:
            self.stop()
        return self.start()
