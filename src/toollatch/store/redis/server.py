"""The connection to the server, and whether that server can be trusted to remember."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Final
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from toollatch.errors import FailedPrecondition, InvalidArgument, Unavailable

_DEFAULTS: Final = {"socket_timeout": 2.0, "socket_connect_timeout": 2.0, "socket_keepalive": True}
_URL_FORM: Final = (
    "the store's URL must look like redis://[[user]:password@]host[:port][/number][?option=value], "
    "with redis-py's options, and with any of @ / ? # % in the password percent-encoded"
)


class _Unfit(redis.RedisError):
    """A `RedisError`, so that redis-py drops a new connection that raises it."""


class Server:
    """Every new connection is vetted, as a restart or a failover may have changed the settings."""

    def __init__(self, url: str, *, accept_loss: bool) -> None:
        self._accept_loss = accept_loss
        try:
            options = _options(url)
            pool = redis.ConnectionPool(**options, redis_connect_func=self._greet)
            pool.connection_class(**pool.connection_kwargs)  # only this checks the options' names
        except (ValueError, TypeError, redis.RedisError):
            raise InvalidArgument(_URL_FORM) from None  # the cause may quote the password
        self.client = redis.Redis(connection_pool=pool)
        self.name = f"the store at {options['host']}:{options.get('port', 6379)}"
        self._password = options.get("password")
        with self.explaining_errors(unfit=FailedPrecondition):
            self.client.ping()

    @contextmanager
    def explaining_errors(self, unfit: type[Exception] = Unavailable) -> Iterator[None]:
        try:
            yield
        except _Unfit as error:
            self.close()
            raise unfit(f"{self.name} {error}") from None
        except (redis.RedisError, OSError) as error:
            # A server that does not know AUTH repeats its arguments.
            cause = str(error).partition("with args beginning with")[0]
            if self._password:
                cause = cause.replace(self._password, "***")
            raise Unavailable(f"cannot use {self.name}: {cause}") from None

    def vet(self) -> None:
        self._judge(self.client.execute_command("INFO"))  # type: ignore[no-untyped-call]

    def close(self) -> None:
        self.client.connection_pool.disconnect()

    def _greet(self, connection: Any) -> None:
        connection.on_connect()
        connection.send_command("INFO")  # managed servers disable CONFIG, but not this
        self._judge(self.client.response_callbacks["INFO"](connection.read_response()))

    def _judge(self, info: dict[str, Any]) -> None:
        if info.get("cluster_enabled") or info.get("role") != "master":
            raise _Unfit("is a replica, a sentinel or part of a cluster: name a single primary")
        if (policy := info.get("maxmemory_policy")) != "noeviction":
            raise _Unfit(
                f"may evict keys (maxmemory-policy is {policy}), and a forgotten conversation "
                "could run a tool twice: set maxmemory-policy to noeviction"
            )
        if not info.get("aof_enabled") and not self._accept_loss:
            raise _Unfit(
                "has no append-only file, so a restart would forget history: set appendonly to "
                "yes, or pass --accept-loss (in Python, accept_loss=True)"
            )


def _options(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    # redis-py would take part of such a password for the host, and ignore a database's name.
    if not parts.hostname or parts.fragment or not re.fullmatch(r"(/\d*)?", parts.path):
        raise ValueError
    if "@" in parts.query and "@" not in parts.netloc:
        raise ValueError
    tls = {"ssl_check_hostname": True} if parts.scheme == "rediss" else {}
    # Only the journal may repeat a write, once it has read what became of the first.
    fixed = {"retry": Retry(NoBackoff(), 0), "protocol": 2, "decode_responses": False}
    return _DEFAULTS | tls | parse_url(url) | fixed  # type: ignore[no-untyped-call,no-any-return]
