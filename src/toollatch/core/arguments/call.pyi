from collections.abc import Mapping
from typing import Any, TypeAlias

JsonObject: TypeAlias = str | Mapping[str, Any] | None  # for annotations only

class Call:
    tool: str
    arguments: str
    approved: bool
    validated: str
    approver: str
    approval: str
    schema: str
    def __init__(
        self,
        tool: str,
        arguments: JsonObject = None,
        approved: bool = False,
        validated: JsonObject = None,
        approver: str = "",
        approval: str = "",
        schema: JsonObject = None,
    ) -> None: ...
