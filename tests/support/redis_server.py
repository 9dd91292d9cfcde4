"""A real Valkey or Redis server on a free port."""

import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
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

    @contextmanager
    def replica(self):
        """Once it is in step."""
        self.client().config_set("repl-diskless-sync-delay", 0)
        with RedisServer("--replicaof", "127.0.0.1", str(self.port)) as replica:
            with self.client() as client:
                client.publish("replica", "")
                while not client.wait(1, 100):
                    pass
            yield replica

    def send_signal(self, number):
        self.process.send_signal(number)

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
                if info["process_id"] == self.process.pid and not info.get("loading"):
                    return True
            except redis.ConnectionError:
                pass
            time.sleep(0.005)
        return False


class Sentinel(RedisServer):
    """One of three that watch `primary` under the name "main"."""

    def __init__(self, primary):
        super().__init__()
        (self.folder / "conf").write_text(
            f"sentinel monitor main 127.0.0.1 {primary.port} 2\n"
            "sentinel down-after-milliseconds main 1000\nsentinel failover-timeout main 5000\n"
        )

    def _command(self):
        address = ("--bind", "127.0.0.1", "--port", str(self.port))
        return [PROGRAM, "conf", "--sentinel", *address, "--logfile", "log"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
