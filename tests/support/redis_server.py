"""A real Valkey or Redis server on a free port."""

import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.support.needs import require

PROGRAM = shutil.which("valkey-server") or shutil.which("redis-server")


class RedisServer:
    """Set up as toollatch wants, unless `settings` such as "--appendonly", "no" say otherwise."""

    def __init__(self, *settings, password=None):
        require(PROGRAM, "needs valkey-server or redis-server on PATH")
        self.settings = list(settings)
        self.password = password
        self.folder = Path(tempfile.mkdtemp(prefix="toollatch-redis-"))
        self.port = None
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)

    @property
    def url(self):
        return f"redis://{f':{self.password}@' if self.password else ''}127.0.0.1:{self.port}"

    def client(self):
        return redis.Redis(
            "127.0.0.1", self.port, password=self.password, protocol=2, retry=Retry(NoBackoff(), 0)
        )

    def start(self):
        """Starts the server: after the first time, on the same port and with the same files."""
        first = self.port is None
        for _ in range(5):  # another process may take a free port first
            self.port = free_port() if first else self.port
            self.process = subprocess.Popen(self._command(), cwd=self.folder)
            if self._became_ready():
                return self
        raise RuntimeError((self.folder / "log").read_text())

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def restart(self, *settings):
        self.kill()
        self.settings += settings
        self.start()

    def _command(self):
        return [
            *(PROGRAM, "--bind", "127.0.0.1", "--port", str(self.port), "--logfile", "log"),
            *("--save", "", "--appendonly", "yes", "--appendfsync", "always"),
            *(("--requirepass", self.password) if self.password else ()),
            *self.settings,
        ]

    def _became_ready(self):
        while self.process.poll() is None:
            try:
                with self.client() as client:
                    info = client.info()
                if info["process_id"] == self.process.pid and not info["loading"]:
                    return True
            except redis.ConnectionError:
                pass
            time.sleep(0.005)
        return False


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
