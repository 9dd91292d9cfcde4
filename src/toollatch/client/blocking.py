"""The client for code without an event loop."""

import os
import time
from typing import Any

from toollatch.api.conversation import Conversation
from toollatch.api.interface import Registration
from toollatch.api.operator import Operator
from toollatch.client import exchange
from toollatch.client.aio import AsyncClient
from toollatch.client.base import BaseClient
from toollatch.core._core import Request
from toollatch.errors import CallFailed, LatchError
from toollatch.rules import Rules


class Client(BaseClient[Conversation, Rules, list[Any], bytes], Operator):
    """A sidecar, with the interface of `Latch`. Any number of threads may share one."""

    _conversation = Conversation
    _awaited: AsyncClient | None = None

    def register(self, tools: Any, toolset: str | None = None) -> Registration:
        """Creates or replaces a toolset. Live conversations are judged under the new rules."""
        registration: Registration = self._send(exchange.register(tools, self._named(toolset)))
        return registration

    def health(self) -> bool:
        """Whether the sidecar and its store are answering. It asks once."""
        try:
            return bool(self._send(exchange.HEALTH))
        except LatchError:
            return False

    def close(self) -> None:
        channel = self._channels.get((os.getpid(), None))
        self._drop_channels()
        if self._awaited is not None:
            self._awaited._drop_channels()
        if channel is not None:
            channel.close()

    def _execute_awaited(self, request: "Request[Any]") -> Any:
        """For adapters: `_execute` on the running event loop, with no thread to hand over to."""
        if self._awaited is None:
            awaited = AsyncClient.__new__(AsyncClient)
            vars(awaited).update(vars(self), _channels={})
            self._awaited = awaited
        return self._awaited._execute(request)

    def _send(self, sent: exchange.Exchange) -> Any:
        timeout = self._timeout
        deadline = time.monotonic() + timeout
        while True:
            channel = self._channels.get((os.getpid(), None)) or self._open_channel(
                self._transport.blocking_channel
            )
            try:
                reply = channel.call(sent.path, sent.request, timeout, sent.waits_for_connection)
            except CallFailed as failure:
                time.sleep(self._pause(sent, failure, deadline))
                timeout = deadline - time.monotonic()
            else:
                return self._answer(sent, reply)
