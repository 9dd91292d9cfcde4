from collections.abc import Hashable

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

class Input:
    root: str
    path: tuple[str | int, ...]
    test: bool
    parts: Parts
    kept_name: str | None
    index: int
    variable: str
    def __init__(self, root: str, path: tuple[str | int, ...] = (), test: bool = False) -> None: ...
