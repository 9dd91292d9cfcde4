"""Removes a toolset's empty counts, a page at a time, so that requests go on in between."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Final

from toollatch.core.counts.limit import CompiledLimit
from toollatch.core.counts.shared_count import SharedCount
from toollatch.store.base import Kind, Order, Scan

if TYPE_CHECKING:
    from toollatch.engine.engine import Engine

_PAGE: Final = 500
_GRACE: Final = 30 * 86_400_000_000  # an empty count stays this long, in case its window grows


def remove_empty_counts(
    engine: "Engine", toolset: str, limits: Sequence[CompiledLimit], token: str
) -> str:
    """Looks at one page, and gives the token of the next."""
    by_id = {limit.id: limit for limit in limits if limit.shared}
    heads, token = engine.scan(Scan(toolset, Order.ID, _PAGE, token, kind=Kind.COUNT))
    before = engine.time() - _GRACE
    for id, limit in by_id.items():
        idle = [h.id for h in heads if h.id.startswith(id) and h.time + limit.window < before]

        def remove(count: SharedCount, limit: CompiledLimit = limit) -> None:
            if not (count.use(limit) or count.frees):  # an operator's act stays on record
                count.erase()

        engine.with_counts(toolset, idle, remove)
    return token
