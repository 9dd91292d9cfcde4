from collections.abc import Iterable, Mapping
from typing import TypeVar, overload

from toollatch.core.compiled.listing import Listing

_Tool = TypeVar("_Tool")

@overload
def visible(tools: Mapping[str, _Tool], listing: Listing) -> dict[str, _Tool]: ...  # type: ignore[overload-overlap]
@overload
def visible(tools: Iterable[_Tool], listing: Listing) -> list[_Tool]: ...
def tool_name(tool: object) -> str: ...
