"""Lists a toolset's conversations."""

from typing import Final, NamedTuple

from toollatch.core._core import Inspect
from toollatch.engine.engine import Engine
from toollatch.errors import DataLoss
from toollatch.store.base import Order, Scan
from toollatch_sidecar.service.record.search import inspect_all
from toollatch_sidecar.service.record.steps import Pace

_MOST_DOUBTFUL: Final = 100


class Listed(NamedTuple):
    id: str
    changed: int
    runs: int = 0
    doubtful: int = 0
    refusals: int = 0
    deleted: bool = False
    damage: str = ""


def list_conversations(
    engine: Engine, toolset: str, prefix: str, size: int, token: str
) -> tuple[list[Listed], str]:
    engine.describe(toolset)  # a scan takes an unknown toolset for an empty one
    order = Order.ID if prefix else Order.LATEST
    is_first = not token
    heads, token = engine.scan(Scan(toolset, order, size, token, prefix))
    listed = []
    for step in Pace().steps(heads):
        firsts = [Inspect(toolset, head.id, limit=1) for head in step]
        doubts = [Inspect(toolset, head.id, 0, _MOST_DOUBTFUL, True) for head in step]
        pages = inspect_all(engine, firsts + doubts)
        for head, first, page in zip(step, pages, pages[len(step) :], strict=False):
            if isinstance(first, DataLoss) or isinstance(page, DataLoss):
                damage = first if isinstance(first, DataLoss) else page
                listed.append(Listed(head.id, head.time, damage=str(damage)))
            elif first.entries:  # or it has expired, and is yet to be removed
                counts = page.runs, len(page.entries), page.refusals
                listed.append(Listed(head.id, head.time, *counts))
    # Only the whole id can find a deleted conversation. It sorts first.
    is_unused = is_first and prefix and not any(one.id == prefix for one in listed)
    if is_unused and (when := engine.deleted_at(toolset, prefix)):
        listed.insert(0, Listed(prefix, when, deleted=True))
    return listed, token
