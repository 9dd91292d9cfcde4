"""What both clients decide alike: when to try again, and which error to give up with."""

import math
import random
import time
from typing import Any, Final

import grpc
from google.protobuf.message import DecodeError

from toollatch.api.interface import HasToolset
from toollatch.bounds import DEFAULT_ADDRESS, DEFAULT_TOOLSET
from toollatch.client.endpoint import Endpoint
from toollatch.client.exchange import PATHS, Exchange
from toollatch.client.tls import TLS
from toollatch.codec.messages import error_of
from toollatch.errors import Internal, InvalidArgument, LatchError, Unavailable

DEFAULT_TIMEOUT: Final = 5.0

_FIRST_PAUSE: Final = 0.01
_LONGEST_PAUSE: Final = 0.2
_Status = grpc.StatusCode
_NO_ANSWER: Final = {_Status.UNAVAILABLE, _Status.DEADLINE_EXCEEDED, _Status.CANCELLED}
_ABOUT_THE_REQUEST: Final = {
    _Status.INVALID_ARGUMENT,
    _Status.NOT_FOUND,
    _Status.FAILED_PRECONDITION,
}
_jitter = random.SystemRandom()  # leaves the caller's seeded generator alone


class Connection:
    """A channel, and a callable from bytes to bytes for each method."""

    def __init__(self, channel: Any) -> None:
        self.channel = channel
        self.methods = {name: channel.unary_unary(path) for name, path in PATHS.items()}


class BaseClient(HasToolset):
    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        toolset: str = DEFAULT_TOOLSET,
        token: str | None = None,
        tls: TLS | None = None,
        insecure: bool = False,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        """`address` is HOST:PORT or unix:PATH. Nothing connects until the first request.

        `timeout` is the seconds that a request may take, retries included. `insecure` lets a
        token travel to another machine without TLS.
        """
        if not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
            raise InvalidArgument(f"timeout is a number of seconds above zero, not {timeout!r}")
        super().__init__(toolset)
        self._endpoint = Endpoint(address, token, tls, insecure)
        self._timeout = timeout
        self._closed = False
        # A channel works only in the process, or on the event loop, that opened it.
        self._connections: dict[Any, Connection] = {}

    @property
    def address(self) -> str:
        return self._endpoint.address

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.address!r}, toolset={self.toolset!r})"

    def _check_open(self) -> None:
        if self._closed:
            raise Unavailable(f"this client of toollatch at {self.address} is closed")

    def _answer(self, exchange: Exchange, reply: bytes) -> Any:
        try:
            return exchange.read(reply)
        except (DecodeError, Internal) as error:
            raise Internal(f"toollatch at {self.address} sent a bad reply: {error}") from None

    def _pause(self, exchange: Exchange, failure: Any, deadline: float) -> float:
        """The seconds to wait before the next attempt. Raises if there is to be none."""
        left = deadline - time.monotonic()
        spent = self._timeout - left
        pause = min(max(spent, _FIRST_PAUSE), _LONGEST_PAUSE) * _jitter.uniform(0.5, 1)
        status = failure.code()
        overloaded = status is _Status.RESOURCE_EXHAUSTED
        passing = status in _NO_ANSWER or (overloaded and exchange.waits_for_room)
        if passing and exchange.retried and left > 2 * pause:
            return pause
        raise self._error(status, failure.details() or status.name) from None

    def _error(self, status: grpc.StatusCode, details: str) -> LatchError:
        if status in _NO_ANSWER:
            return Unavailable(f"no answer from toollatch at {self.address}: {details}")
        if status not in _ABOUT_THE_REQUEST:
            details = f"toollatch at {self.address}: {details}"
        return error_of(status.value[0], details)
