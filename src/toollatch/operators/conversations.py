"""Lists a toolset's conversations."""

from functools import partial
from typing import Final

from toollatch.core._core import Inspect
from toollatch.engine.engine import Engine
from toollatch.errors import DataLoss
from toollatch.operators.messages import timestamp
from toollatch.operators.search import inspect_all
from toollatch.operators.steps import Pace
from toollatch.store.base import Order, Scan
from toollatch.v1 import operator_pb2 as pb

_MOST_DOUBTFUL: Final = 100


def list_conversations(
    engine: Engine, toolset: str, prefix: str, size: int, token: str
) -> pb.ListConversationsResponse:
    engine.describe(toolset)  # a scan takes an unknown toolset for an empty one
    order = Order.ID if prefix else Order.LATEST
    is_first = not token
    heads, token = engine.scan(Scan(toolset, order, size, token, prefix))
    reply = pb.ListConversationsResponse(next_page_token=token)
    listed = reply.conversations
    for step in Pace().steps(heads):
        firsts = [Inspect(toolset, head.id, limit=1) for head in step]
        doubts = [Inspect(toolset, head.id, 0, _MOST_DOUBTFUL, True) for head in step]
        pages = inspect_all(engine, firsts + doubts)
        for head, first, page in zip(step, pages, pages[len(step) :], strict=False):
            add = partial(listed.add, id=head.id, changed=timestamp(head.time))
            if isinstance(first, DataLoss) or isinstance(page, DataLoss):
                add(damage=str(first if isinstance(first, DataLoss) else page))
            elif first.entries:  # or it has expired, and is yet to be removed
                add(runs=page.runs, doubtful=len(page.entries), refusals=page.refusals)
    # Only the whole id can find a deleted conversation. It sorts first.
    is_unused = is_first and prefix and not any(one.id == prefix for one in listed)
    if is_unused and (when := engine.deleted_at(toolset, prefix)):
        listed.insert(0, pb.ConversationSummary(id=prefix, changed=timestamp(when), deleted=True))
    return reply
