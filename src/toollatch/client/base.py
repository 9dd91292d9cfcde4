"""What both clients do alike: each method, when to try again, and which error to give up with."""
# The type of an answer depends on the subclass, so each signature states it and `_send` cannot.
# mypy: warn-return-any=False

import math
import os
import random
import time
from collections.abc import Iterable
from importlib import import_module
from typing import Any, Final, Generic, TypeVar

from google.protobuf.message import DecodeError

from toollatch import errors
from toollatch.api.conversation import AsyncConversation, Conversation
from toollatch.api.interface import HasToolset, JsonObject, Operation, checked_batch
from toollatch.bounds import DEFAULT_ADDRESS, DEFAULT_TOOLSET
from toollatch.client import exchange
from toollatch.client.background import Background
from toollatch.client.endpoint import Endpoint
from toollatch.client.exchange import Exchange
from toollatch.client.tls import TLS
from toollatch.codec._http2 import library_missing
from toollatch.core._core import Request
from toollatch.errors import CallFailed, Internal, InvalidArgument, LatchError, Unavailable

_FIRST_PAUSE: Final = 0.01
_LONGEST_PAUSE: Final = 0.2
_NO_ANSWER: Final = {Unavailable.code, errors.DeadlineExceeded.code, errors.CANCELLED}
_ABOUT_THE_REQUEST: Final = (InvalidArgument, errors.NotFound, errors.FailedPrecondition)
_jitter = random.SystemRandom()  # leaves the caller's seeded generator alone

# What each method gives: an answer from a `Client`, a coroutine from an `AsyncClient`.
_Conversation = TypeVar("_Conversation", Conversation, AsyncConversation)
_Rules = TypeVar("_Rules")
_Results = TypeVar("_Results")
_Bytes = TypeVar("_Bytes")


class BaseClient(HasToolset, Generic[_Conversation, _Rules, _Results, _Bytes]):
    _conversation: type[_Conversation]

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        toolset: str = DEFAULT_TOOLSET,
        token: str | None = None,
        tls: TLS | None = None,
        insecure: bool = False,
        timeout: float = 5.0,
    ) -> None:
        """`address` is HOST:PORT or unix:PATH. Nothing connects until the first request.

        `timeout` is the seconds that a request may take, retries included. `insecure` lets a
        token travel to another machine without TLS.
        """
        if not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
            raise InvalidArgument(f"timeout is a number of seconds above zero, not {timeout!r}")
        super().__init__(toolset)
        self.address: Final = address
        self._endpoint = Endpoint(address, token, tls, insecure)
        self._timeout = timeout
        self._closed = False
        native = self._endpoint.sockets and tls is None and library_missing() is None
        self._transport = import_module(f"{__package__}.{'channels' if native else 'grpcio'}")
        # A channel works only in the process, and on the event loop, that opened it.
        self._channels: dict[tuple[int, Any], Any] = {}
        self._background = Background()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.address!r}, toolset={self.toolset!r})"

    def conversation(
        self, id: str, toolset: str | None = None, *, context: JsonObject = None
    ) -> _Conversation:
        """`context` is what expressions read as `context`, unless a request gives its own."""
        name = self._named(toolset)
        return self._conversation(self._execute, name, id, context, self._fork, self._ended)

    def describe(self, toolset: str | None = None) -> _Rules:
        """A toolset's rules as they were understood."""
        return self._send(exchange.describe(self._named(toolset)))

    def batch(self, requests: Iterable[Operation]) -> _Results:
        """Runs the requests in one round trip, and gives an answer or a `LatchError` for each."""
        return self._send(exchange.batch(checked_batch(requests)))

    def unary(self, path: str, request: bytes, *, retry: bool = False) -> _Bytes:
        """Calls any method, such as "/package.Service/Method", with this client's token and errors.

        With `retry` it is sent again when there is no answer, so it must be safe to repeat.
        """
        return self._send(exchange.unary(path, request, retry))

    def operate(self, method: str, toolset: str | None = None, **fields: Any) -> Any:
        return self._send(exchange.operate(method, self._named(toolset), fields))

    def _ended(self, toolset: str, id: str) -> Any:
        return self._send(exchange.check_approval(toolset, id))

    def _execute(self, request: "Request[Any]") -> Any:
        return self._send(exchange.execute(request))

    def _fork(self, toolset: str, id: str, new_id: str) -> Any:
        return self._send(exchange.fork(toolset, id, new_id))

    def _send(self, sent: Exchange) -> Any:
        raise NotImplementedError

    def _open_channel(self, make: Any, loop: object = None) -> Any:
        if self._closed:
            raise Unavailable(f"this client of toollatch at {self.address} is closed")
        return self._channels.setdefault((os.getpid(), loop), make(self._endpoint))

    def _drop_channels(self) -> None:
        """A channel that is dropped closes once its calls have ended. A parent process's stay."""
        self._closed = True
        for key in tuple(self._channels):
            if key[0] == os.getpid():
                self._channels.pop(key, None)

    def _answer(self, sent: Exchange, reply: bytes) -> Any:
        try:
            return sent.read(reply)
        except (DecodeError, InvalidArgument, Internal) as error:
            why = error if isinstance(error, Internal) else "it is not a valid message"
            raise Internal(f"toollatch at {self.address} sent a bad reply: {why}") from None

    def _pause(self, sent: Exchange, failure: CallFailed, deadline: float) -> float:
        """The seconds to wait before the next attempt. Raises if there is to be none."""
        left = deadline - time.monotonic()
        spent = self._timeout - left
        pause = min(max(spent, _FIRST_PAUSE), _LONGEST_PAUSE) * _jitter.uniform(0.5, 1)
        overloaded = failure.code == errors.ResourceExhausted.code
        transient = failure.code in _NO_ANSWER or (overloaded and sent.retried_on_overload)
        safe = sent.retried or (sent.waits_for_connection and not failure.sent)
        if transient and safe and left > 2 * pause:
            return pause
        raise self._error(failure, sent) from None

    def _error(self, failure: CallFailed, sent: Exchange) -> LatchError:
        if failure.code in _NO_ANSWER:
            unsure = sent.waits_for_connection and failure.sent
            advice = "\nThe change may have gone through: look first." if unsure else ""
            return Unavailable(f"no answer from toollatch at {self.address}: {failure}{advice}")
        if isinstance(error := errors.error_of(failure.code, str(failure)), _ABOUT_THE_REQUEST):
            return error
        return errors.error_of(failure.code, f"toollatch at {self.address}: {failure}")
