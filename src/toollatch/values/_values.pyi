from collections.abc import Callable, Hashable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, final

from toollatch.values.terms import Keys

decode_json: Callable[[str | bytes], Any]

def read_as(value: object, kind: int) -> object: ...
def read_instant(text: str) -> datetime | None: ...
def exact_number(text: str) -> int | Decimal | None: ...

@final
class Schema:
    def __init__(self, json_schema: Mapping[str, Any], steps: int = ...) -> None: ...
    @property
    def too_complex(self) -> bool: ...
    def convert(
        self, arguments: dict[str, Any], keep_unlisted: bool = False, strict: bool = False
    ) -> dict[str, Any]: ...
    def names(self, path: Sequence[str | None] = ()) -> tuple[str, ...]: ...
    def lists(self, *path: str | None) -> bool: ...
    def types(self, *path: str | None) -> frozenset[str]: ...

def spelled_number(text: str) -> int | float | None: ...
def kept_key(key: Any) -> Hashable: ...
def loose_key(key: Any) -> Hashable: ...
def distinct(items: list[Any], allowance: int = ...) -> list[Any]: ...
def in_order(items: list[Any], keys: list[Any]) -> list[Any]: ...

@final
class TimeBudget: ...

@final
class Bindings:
    item: Any
    def __init__(
        self,
        tool: str,
        arguments: dict[str, Any] | None,
        schema: Schema | None,
        context: str | None,
        now: int,
        history: Any,
        result: str | None,
        budget: TimeBudget | None = None,
        written: dict[str, Any] | None = None,
        call_schema: str = "",
    ) -> None: ...
    @property
    def tool(self) -> str: ...

@final
class Comparison:
    def __init__(self, op: str, left: Sequence[Keys] = (), right: Sequence[Keys] = ()) -> None: ...
    def __call__(self, left: object, right: object) -> object: ...

@final
class Parts:
    read: bool
    whole: bool
    fields: dict[str | int, Parts]
    items: Parts | None
    values: Parts | None
    def field(self, key: str | int) -> Parts: ...
    def item(self) -> Parts: ...
    def value(self) -> Parts: ...
    def finish(self) -> Hashable: ...

@final
class Input:
    root: str
    path: tuple[str | int, ...]
    test: bool
    parts: Parts
    family: str
    name: str
    index: int
    variable: str
    def __init__(self, root: str, path: tuple[str | int, ...] = (), test: bool = False) -> None: ...
