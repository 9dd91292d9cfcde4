from collections.abc import Mapping
from typing import Any

class Call:
    tool: str
    arguments: str
    approved: bool
    def __init__(
        self, tool: str, arguments: str | Mapping[str, Any] | None = None, approved: bool = False
    ) -> None: ...
