from collections.abc import Iterable
from typing import TypeVar

from toollatch.core.listing import Listing

_Tool = TypeVar("_Tool")

def visible(tools: Iterable[_Tool], listing: Listing) -> list[_Tool]: ...
def tool_name(tool: object) -> str: ...
