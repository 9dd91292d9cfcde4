from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from toollatch.core.counts.limit import CompiledLimit
from toollatch.core.counts.shared_count import SharedCount
from toollatch.core.operations.record import RecordPage
from toollatch.core.requests import Request
from toollatch.engine.registering import Source
from toollatch.engine.registry import Registry
from toollatch.rules import Rules
from toollatch.store.base import Head, Scan

_Answer = TypeVar("_Answer")

class Engine:
    shared: bool
    store_errors: int
    def __init__(
        self,
        *,
        retain: float | None = None,
        memory_limit: int | None = None,
        clock: Callable[[], float] | None = None,
    ) -> None: ...
    def register(
        self,
        toolset: str,
        rules: Rules,
        *,
        pinned: bool = False,
        own: bool = False,
        on_warning: Callable[[str], object] | None = None,
    ) -> str: ...
    def describe(self, toolset: str) -> Rules: ...
    def limits(self, toolset: str) -> list[CompiledLimit]: ...
    def toolset_names(self) -> list[str]: ...
    def execute(self, request: Request[_Answer]) -> _Answer: ...
    def execute_all(self, requests: Sequence[Request[Any]]) -> list[Any]: ...
    def fork(self, toolset: str, conversation: str, new_conversation: str) -> None: ...
    def scan(self, scan: Scan) -> tuple[list[Head], str]: ...
    def with_counts(
        self,
        toolset: str,
        ids: Sequence[str],
        action: Callable[[SharedCount], _Answer],
        empty_if_damaged: bool = False,
    ) -> list[_Answer]: ...
    def whole_records(self, toolset: str, ids: Sequence[str], policy: Any) -> list[RecordPage]: ...
    def deleted_at(self, toolset: str, conversation: str) -> int | None: ...
    def read_registry(self, name: str) -> tuple[Any, Registry, Registry]: ...
    def put_in_force(
        self,
        name: str,
        position: Any,
        registry: Registry,
        changed: bool,
        policy: Any,
        source: Source,
    ) -> bool: ...
    def time(self) -> int: ...
    def maintain(self) -> None: ...
    def close(self) -> None: ...
    @property
    def cached_conversations(self) -> int: ...
    @property
    def cached_bytes(self) -> int: ...
