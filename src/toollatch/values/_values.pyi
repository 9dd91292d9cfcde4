from collections.abc import Callable, Hashable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, Final, final

from toollatch.values.reads import Rewriting
from toollatch.values.source import Source
from toollatch.values.terms import Keys

decode_json: Callable[[str | bytes], Any]

def read_instant(text: str) -> datetime | None: ...
def exact_number(text: str) -> int | Decimal | None: ...

@final
class Schema:
    def __init__(self, json_schema: Mapping[str, Any], steps: int = ...) -> None: ...
    def convert(
        self, arguments: dict[str, Any], keep_unlisted: bool = False, strict: bool = False
    ) -> dict[str, Any]: ...
    def names(self) -> set[str]: ...
    def lists(self, *path: str | None) -> bool: ...
    def types(self, *path: str | None) -> frozenset[str]: ...

def distinct(items: list[Any], allowance: int = ...) -> list[Any]: ...
def in_order(items: list[Any], keys: list[Any]) -> list[Any]: ...

@final
class Comparison:
    def __init__(self, op: str, left: Sequence[Keys] = (), right: Sequence[Keys] = ()) -> None: ...
    def __call__(self, left: object, right: object) -> object: ...

@final
class Parts:
    whole: bool
    fields: Final[dict[str | int, Parts]]
    items: Final[Parts | None]
    values: Final[Parts | None]
    def at(self, step: str | int) -> Parts: ...
    def finish(self) -> Hashable: ...

@final
class Input:
    root: str
    path: tuple[str | int, ...]
    test: bool
    parts: Parts
    index: int
    variable: str
    def __init__(self, root: str, path: tuple[str | int, ...] = (), test: bool = False) -> None: ...

@final
class Expression:
    def __init__(self, source: Source, rewriting: Rewriting) -> None: ...
    reads: Final[frozenset[str]]
    rewriting: Final[Rewriting]
    source: Final[Source]

def call_back(request: list[Any]) -> Any: ...
