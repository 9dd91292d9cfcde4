"""The client for code without an event loop."""

import os
import time
from collections.abc import Iterable
from typing import Any, Self

import grpc

from toollatch.api.conversation import Conversation
from toollatch.api.interface import JsonObject, Operation, Registration, checked_batch
from toollatch.client import exchange
from toollatch.client.base import BaseClient, Connection
from toollatch.core.requests import Request
from toollatch.errors import LatchError
from toollatch.rules import Rules


class Client(BaseClient):
    """A sidecar, with the interface of `Latch`. Any number of threads may share one."""

    def conversation(
        self, id: str, toolset: str | None = None, *, context: JsonObject = None
    ) -> Conversation:
        return Conversation(self._execute, self._named(toolset), id, context, self._fork)

    def register(self, tools: Any, toolset: str | None = None) -> Registration:
        """Creates or replaces a toolset. Live conversations are judged under the new rules."""
        registration: Registration = self._send(exchange.register(tools, self._named(toolset)))
        return registration

    def describe(self, toolset: str | None = None) -> Rules:
        """A toolset's rules as they were understood."""
        rules: Rules = self._send(exchange.describe(self._named(toolset)))
        return rules

    def batch(self, requests: Iterable[Operation]) -> list[Any]:
        """Runs the requests in one round trip, and gives an answer or a `LatchError` for each."""
        results: list[Any] = self._send(exchange.batch(checked_batch(requests)))
        return results

    def health(self) -> bool:
        """Whether the sidecar and its store are answering. It asks once."""
        try:
            return bool(self._send(exchange.health()))
        except LatchError:
            return False

    def close(self) -> None:
        self._closed = True
        if connection := self._connections.pop(os.getpid(), None):
            connection.channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _execute(self, request: "Request[Any]") -> Any:
        return self._send(exchange.execute(request))

    def _fork(self, toolset: str, id: str, new_id: str) -> Any:
        return self._send(exchange.fork(toolset, id, new_id))

    def _send(self, sent: exchange.Exchange) -> Any:
        timeout = self._timeout
        deadline = time.monotonic() + timeout
        while True:
            connection = self._connections.get(os.getpid()) or self._connect()
            try:
                reply = connection.methods[sent.method](
                    sent.request,
                    timeout,
                    self._endpoint.metadata,
                    wait_for_ready=sent.waits_for_connection,
                )
            except grpc.RpcError as failure:
                time.sleep(self._pause(sent, failure, deadline))
                timeout = deadline - time.monotonic()
            except ValueError:
                self._check_open()  # grpc's word for a channel that another thread has closed
                raise
            else:
                return self._answer(sent, reply)

    def _connect(self) -> Connection:
        self._check_open()
        return self._connections.setdefault(os.getpid(), Connection(self._endpoint.open(grpc)))
