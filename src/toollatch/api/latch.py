"""The rules and their store, inside your own process."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from toollatch.api.conversation import Conversation
from toollatch.api.interface import JsonObject, Operation, Registration, checked_batch
from toollatch.api.operator import Operator, operator_request
from toollatch.rules import Rules

_log = logging.getLogger("toollatch")


class Latch(Operator):
    """toollatch with no sidecar. Any number of threads may share one.

    `tools` is registered as `toolset`: a list of dicts, JSON or YAML text, or a `Path`. This latch
    then judges by them, whatever another process registers. Without, it follows what is registered.
    `state` is "memory", a SQLite file's path, or a server's URL. It has no default, since
    forgetting a conversation lets its run-once tools run again.
    """

    def __init__(
        self,
        tools: Any = None,
        *,
        state: str | Path,
        toolset: str = "default",
        retain: float | str | None = None,
        memory_limit: int | None = None,
        clock: Callable[[], float] | None = None,
        accept_loss: bool = False,
        trust_server_settings: bool = False,
    ) -> None:
        # Imported here, so that a program with only a client does not wait for them.
        from toollatch.engine.engine import open_engine
        from toollatch.manifest import load, parse_duration

        super().__init__(toolset)
        manifest = None if tools is None else load(tools)  # before a store is made
        self._engine = open_engine(
            state,
            retain=None if retain is None else parse_duration(retain),
            memory_limit=memory_limit,
            clock=clock,
            accept_loss=accept_loss,
            trust_server_settings=trust_server_settings,
        )
        self._execute, self._fork = self._engine.execute, self._engine.fork
        self.in_memory = state == "memory"  # then no request waits for I/O
        if manifest is not None:
            try:
                self._engine.register(self.toolset, manifest.rules, own=True)
            except BaseException:
                self._engine.close()
                raise
            for warning in manifest.warnings:
                _log.warning("toolset %r: %s", self.toolset, warning)

    def conversation(
        self, id: str, toolset: str | None = None, *, context: JsonObject = None
    ) -> Conversation:
        """`context` is what expressions read as `context`, unless a request gives its own."""
        name, ended = self._named(toolset), self._engine.approval_ended
        return Conversation(self._execute, name, id, context, self._fork, ended)

    def register(self, tools: Any, toolset: str | None = None) -> Registration:
        """Creates or replaces a toolset. Live conversations are judged under the new rules."""
        from toollatch.manifest import load

        manifest = load(tools)
        name, warnings = self._named(toolset), list(manifest.warnings)
        revision = self._engine.register(name, manifest.rules, on_warning=warnings.append)
        return Registration(revision, tuple(warnings))

    def describe(self, toolset: str | None = None) -> Rules:
        """A toolset's rules as they were understood."""
        return self._engine.describe(self._named(toolset))

    def batch(self, requests: Iterable[Operation]) -> list[Any]:
        """Runs the requests in order, and gives an answer or a `LatchError` for each."""
        return self._engine.execute_all(checked_batch(requests))

    def operate(self, method: str, toolset: str | None = None, **fields: Any) -> Any:
        from toollatch.operators.methods import METHODS

        request = operator_request(method, self._named(toolset), fields)
        return METHODS[method](self._engine, request)

    def close(self) -> None:
        self._engine.close()

    def __repr__(self) -> str:
        return f"Latch(toolset={self.toolset!r})"  # `state` may hold a password
