from collections.abc import Hashable
from typing import Any

class Parts:
    read: bool
    whole: bool
    fields: dict[str | int, Parts]
    items: Parts | None
    values: Parts | None
    literals: list[Any]
    def field(self, key: str | int) -> Parts: ...
    def item(self) -> Parts: ...
    def value(self) -> Parts: ...
    def finish(self) -> Hashable: ...

class Input:
    root: str
    path: tuple[str | int, ...]
    test: bool
    parts: Parts
    compared: Parts | None
    index: int
    variable: str
    def __init__(
        self, root: str, path: tuple[str | int, ...], test: bool, compared: Parts | None
    ) -> None: ...
