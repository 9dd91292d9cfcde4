"""A real Valkey or Redis server on a free port."""

import shutil
from contextlib import contextmanager, suppress

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.support.needs import require
from tests.support.server_process import ServerProcess

PROGRAM = shutil.which("valkey-server") or shutil.which("redis-server")


class RedisServer(ServerProcess):
    """Set up as toollatch wants, unless `settings` such as "--appendonly", "no" say otherwise.

    With `tls`, some `Certificates`, it speaks only TLS, and wants a certificate of its clients.
    """

    def __init__(self, *settings, password=None, tls=None):
        require(PROGRAM, "needs valkey-server or redis-server on PATH")
        self.settings = list(settings)
        self.password, self.tls = password, tls
        super().__init__()

    @property
    def url(self):
        return f"redis://{f':{self.password}@' if self.password else ''}127.0.0.1:{self.port}"

    def client(self):
        options = {"password": self.password, "protocol": 2, "retry": Retry(NoBackoff(), 0)}
        if self.tls:
            options |= {"ssl": True, "ssl_certfile": self.tls.pem}
            options |= {"ssl_cert_reqs": "none", "ssl_check_hostname": False}
        return redis.Redis("127.0.0.1", self.port, **options)

    def is_replicated(self):
        with self.client() as client:
            client.publish("replica", "")
            return client.wait(1, 100)

    @contextmanager
    def replica(self):
        """Once it is in step."""
        self.client().config_set("repl-diskless-sync-delay", 0)
        with RedisServer("--replicaof", "127.0.0.1", str(self.port), tls=self.tls) as replica:
            while not self.is_replicated():
                pass
            yield replica

    def restart(self, *settings):
        self.kill()
        self.settings += settings
        self.start()

    def _command(self):
        return [
            *(PROGRAM, *self._listening()),
            *("--save", "", "--appendonly", "yes", "--appendfsync", "always"),
            *(("--requirepass", self.password) if self.password else ()),
            *self.settings,
        ]

    def _listening(self):
        if not self.tls:
            return ["--bind", "127.0.0.1", "--port", str(self.port)]
        return [
            *("--bind", "127.0.0.1", "--port", "0", "--tls-port", str(self.port)),
            *("--tls-cert-file", self.tls.pem, "--tls-key-file", self.tls.pem),
            *("--tls-ca-cert-file", self.tls.ca, "--tls-replication", "yes"),
        ]

    def _is_ready(self):
        with suppress(redis.ConnectionError, redis.InvalidResponse), self.client() as client:
            info = client.info()
            return info["process_id"] == self.process.pid and not info.get("loading")
        return False


class Sentinel(RedisServer):
    """It watches `primary` under the name "main"."""

    def __init__(self, primary, quorum=2):
        super().__init__(tls=primary.tls)
        (self.folder / "conf").write_text(
            f"sentinel monitor main 127.0.0.1 {primary.port} {quorum}\n"
            "sentinel down-after-milliseconds main 1000\nsentinel failover-timeout main 5000\n"
        )

    def _command(self):
        return [PROGRAM, "conf", "--sentinel", *self._listening()]
