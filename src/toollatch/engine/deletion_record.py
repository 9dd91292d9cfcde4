"""When conversations were deleted. A store keeps that for 30 days, and holds no id for it."""

from typing import TYPE_CHECKING, Final

from toollatch.store import deletions
from toollatch.store.base import Change, Kind, Order, Page, Scan

if TYPE_CHECKING:
    from toollatch.engine._engine import Storage

_MOST_EXPIRING: Final = 128  # in one commit


def last_deletion(storage: "Storage", toolset: str, conversation: str, now: int) -> int | None:
    # Tomorrow too, since its writer's clock may have been ahead.
    days = range(now - deletions.KEPT_FOR, now + 2 * deletions.DAY, deletions.DAY)
    pages = storage.pages([deletions.cursor(toolset, conversation, day) for day in days])
    when = max([int(page.facts or 0) for page in pages if isinstance(page, Page)], default=0)
    return when if now < when + deletions.KEPT_FOR else None


def expire(storage: "Storage", toolset: str, now: int) -> int:
    """Removes some of those that are old enough, and gives the time to look again."""
    heads, _ = storage.store.scan(Scan(toolset, Order.ID, _MOST_EXPIRING, kind=Kind.DELETION))
    old = [head.id for head in heads if deletions.removable_from(head) <= now]
    if not old:
        return deletions.removable_from(heads[0]) if heads else now + deletions.KEPT_FOR
    removals = [Change(toolset, id, None, None, True, b"", now, Kind.DELETION) for id in old]
    storage.commit(removals, False)
    return now + 1
