"""What `Latch`, `Client` and `AsyncClient` have in common."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import msgspec

from toollatch.bounds import MAX_CALLS
from toollatch.core._core import Admit, Query, Record, check_batch, toolset_name
from toollatch.errors import InvalidArgument

JsonObject: TypeAlias = str | Mapping[str, Any] | None  # as JSON text, or as a dict
Operation: TypeAlias = Query | Admit | Record


class Registration(msgspec.Struct, frozen=True):
    revision: str  # equal for equal rules
    warnings: tuple[str, ...]


class HasToolset:
    """Keeps the toolset that is meant wherever none is named."""

    def __init__(self, toolset: str) -> None:
        self.toolset = toolset_name(toolset)

    def _named(self, toolset: str | None) -> str:
        return self.toolset if toolset is None else toolset_name(toolset)


def checked_batch(requests: Iterable[Operation]) -> list[Operation]:
    batch = list(requests)
    for request in batch:
        if not isinstance(request, (Query, Admit, Record)):
            raise InvalidArgument(
                f"a batch holds Query, Admit and Record requests, not {type(request).__name__}"
            )
    size = sum(len(request.calls) or 1 if isinstance(request, Admit) else 1 for request in batch)
    if size > MAX_CALLS:
        raise InvalidArgument(
            f"a batch holds at most {MAX_CALLS:,} operations and calls, not {size:,}: split it"
        )
    check_batch(batch)
    return batch
