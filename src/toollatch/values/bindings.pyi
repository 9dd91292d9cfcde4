from collections.abc import Callable
from typing import Any

from toollatch.values.schema import Schema

class Budget: ...

class Bindings:
    item: Any
    def __init__(
        self,
        tool: str,
        arguments: dict[str, Any] | None,
        schema: Schema | None,
        context: str,
        now: int,
        kept: Callable[[str, Any], Any],
        result: str | None,
        budget: Budget | None = None,
    ) -> None: ...
    @property
    def tool(self) -> str: ...
