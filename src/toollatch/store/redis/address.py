"""Reads a URL, and finds the primary that it stands for."""

import re
from typing import Any, Final, NamedTuple
from urllib.parse import unquote, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry
from redis.sentinel import MasterNotFoundError

from toollatch.errors import InvalidArgument

_DEFAULTS: Final = {"socket_timeout": 2.0, "socket_connect_timeout": 2.0, "socket_keepalive": True}
_SENTINEL_PORT: Final = 26379
_URL_FORM: Final = (
    "the store's URL must look like redis://[[user]:password@]host[:port][/number][?option=value] "
    "or redis+sentinel://[[user]:password@]host[:port],host[:port]/name[/number][?option=value], "
    "with redis-py's options, and with any of @ / ? # % in the password percent-encoded"
)


Node = tuple[str, int]


class Primary(NamedTuple):
    node: Node
    replicas: int = 0  # that the sentinels know of, in any state
    epoch: int = -1  # they raise it at each failover


class Address:
    def __init__(self, url: str) -> None:
        self._sentinels: list[Node] = []
        self._sentinel_login: dict[str, Any] = {"db": 0}
        try:
            self._parse(url)
            self.pool(self.named).make_connection()  # only this checks the options' names
        except (ValueError, TypeError, redis.RedisError):
            raise InvalidArgument(_URL_FORM) from None  # the cause may quote the password
        self.password: str | None = self._options.get("password")
        self.timeout: float = self._options["socket_timeout"]

    def primary(self) -> Primary:
        """Asks the sentinels, if there are any. The one that answers is asked first next time."""
        causes = []
        for _ in self._sentinels:
            try:
                return self._ask(self._sentinels[0])
            except (redis.RedisError, OSError) as error:
                causes.append(describe(error))
                self._sentinels.append(self._sentinels.pop(0))
        if causes:
            raise MasterNotFoundError(f"no sentinel names a primary: {'; '.join(causes)}")
        return Primary(self.named)

    def pool(self, node: Node, **overrides: Any) -> Any:
        options: dict[str, Any] = self._options | {"host": node[0], "port": node[1]} | overrides
        return redis.ConnectionPool(**options)

    def _ask(self, node: Node) -> Primary:
        with redis.Redis.from_pool(self.pool(node, **self._sentinel_login)) as sentinel:
            found = sentinel.execute_command("SENTINEL GET-MASTER-ADDR-BY-NAME", self._service)
            known = sentinel.execute_command("SENTINEL MASTER", self._service)
        return Primary((found[0].decode(), found[1]), known["num-slaves"], known["config-epoch"])

    def _parse(self, url: str) -> None:
        scheme, _, rest = url.partition("://")
        scheme, _, through = scheme.replace("valkey", "redis").partition("+")
        if through:
            found = re.fullmatch(r"([^/?#]*@)?([^/?#@]+)/([^/?#@]+)(.*)", rest)
            if not found:
                raise ValueError
            login, hosts, service, tail = found.groups("")
            for host in hosts.split(","):
                parts = urlsplit(f"//{host}")
                if not parts.hostname:
                    raise ValueError
                self._sentinels.append((parts.hostname, parts.port or _SENTINEL_PORT))
            self._service, rest = unquote(service), f"{login}primary{tail}"
        self._options = _options(f"{scheme}://{rest}")
        self.named: Node = self._options["host"], self._options.get("port", 6379)
        self.name = "the store at {}:{}".format(*self.named)
        if through:
            self.name = f"the store {self._service} behind the sentinels at {hosts}"
            for key in ("username", "password"):
                self._sentinel_login[key] = self._options.pop(f"sentinel_{key}", None)


def describe(error: Exception) -> str:
    """A server that does not know a command, such as AUTH, repeats its arguments."""
    return str(error).partition("with args beginning with")[0]


def _options(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    # redis-py would take part of such a password for the host, and ignore a database's name.
    if not parts.hostname or parts.fragment or not re.fullmatch(r"(/\d*)?", parts.path):
        raise ValueError
    if "@" in parts.query and "@" not in parts.netloc:
        raise ValueError
    fixed = {"retry": Retry(NoBackoff(), 0), "protocol": 2, "decode_responses": False}
    return _DEFAULTS | dict(parse_url(url)) | fixed  # type: ignore[no-untyped-call]
