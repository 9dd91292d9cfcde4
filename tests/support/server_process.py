"""What the servers that tests start have in common."""

import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tests.support.signals import freeze


class ServerProcess:
    """Runs from `start` to `kill`, with its files in a folder of its own."""

    def __init__(self, **user):
        self._user = user
        self.folder = Path(tempfile.mkdtemp(prefix="toollatch-server-"))
        if user:
            shutil.chown(self.folder, user["user"])
        self.port = None
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        """After the first time, on the same port and with the same files."""
        first = self.port is None
        for _ in range(50):  # a port may be taken, and killed processes take a moment to go
            self.port = free_port() if first else self.port
            with (self.folder / "log").open("ab") as log:
                self.process = subprocess.Popen(
                    self._command(), cwd=self.folder, stdout=log, stderr=log, **self._user
                )
            while self.process.poll() is None:
                if self._is_ready():
                    return self
                time.sleep(0.005)
        raise RuntimeError((self.folder / "log").read_text())

    def send_signal(self, number):
        if number == signal.SIGSTOP:
            freeze(self.process)
        else:
            self.process.send_signal(number)

    def kill(self):
        if self.process and self.process.poll() is None:
            self.send_signal(signal.SIGKILL)
            self.process.wait()


def free_port():
    """Below the ephemeral range, or a server that asks for port 0 could take it before its use."""
    while True:
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", 10_000 + secrets.randbelow(20_000)))
            return probe.getsockname()[1]
