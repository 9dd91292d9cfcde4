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
        context: str | None,
        now: int,
        kept: Callable[[str, Any], Any],
        result: str | None,
        budget: Budget | None = None,
        written: dict[str, Any] | None = None,
        call_schema: str = "",
    ) -> None: ...
    @property
    def tool(self) -> str: ...
