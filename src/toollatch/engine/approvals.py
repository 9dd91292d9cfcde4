"""The stored requests for an operator's approval. The storage must be entered to use them.

Each is two items. One holds it, and goes when it is decided. The other is its status, which is
cheap to poll, and stays until it would have lapsed.
"""

import re
from typing import Final

import msgspec

from toollatch.core._core import Policy, microseconds
from toollatch.core.items import ApprovalRequest, Dropped
from toollatch.engine._engine import Storage
from toollatch.store.base import Change, Cursor, Kind, Order, Page, Scan

REQUEST: Final = "approval:"  # these two start the items' ids
_STATUS: Final = "status:"
_ID: Final = re.compile(r"[0-9a-f]{14}[!-~]{0,100}")
_A_PAGE: Final = 64
_PAGE_BYTES: Final = 256 << 10
_ERASED_AT_ONCE: Final = 256


class Status(msgspec.Struct):
    conversation: str = ""  # empty if there is no such request
    open: bool = False


def changes(toolset: str, item: ApprovalRequest | Dropped, now: int) -> list[Change]:
    request = status = b""
    if isinstance(item, ApprovalRequest):
        is_open = item.arguments is not None
        request = msgspec.json.encode(item) if is_open else b""
        status = msgspec.json.encode(Status(item.conversation, is_open))
    return [
        Change(toolset, kind + item.id, None, None, True, facts, now, Kind.ITEM, together=True)
        for kind, facts in ((REQUEST, request), (_STATUS, status))
    ]


def page(
    storage: Storage, toolset: str, token: str, most: int = _A_PAGE
) -> tuple[list[ApprovalRequest], str]:
    """Some open ones, the first to lapse first, and the next page's token."""
    hits, next_token = storage.store.scan(Scan(toolset, Order.ID, most, token, REQUEST, Kind.ITEM))
    found = _read(storage, toolset, REQUEST, [hit.id.removeprefix(REQUEST) for hit in hits])
    if most > 1 and sum(map(len, found)) > _PAGE_BYTES:
        return page(storage, toolset, token, most // 8)
    return [msgspec.json.decode(one, type=ApprovalRequest) for one in found if one], next_token


def status(storage: Storage, toolset: str, id: str) -> Status:
    [facts] = _read(storage, toolset, _STATUS, [id])
    return msgspec.json.decode(facts or b"{}", type=Status)


def expire(storage: Storage, toolset: str, now: int, policy: Policy | None) -> int:
    """Erases some that have lapsed, and gives the soonest that another can, made yet or not."""
    hits, _ = storage.store.scan(Scan(toolset, Order.ID, _ERASED_AT_ONCE, "", _STATUS, Kind.ITEM))
    ids = [hit.id.removeprefix(_STATUS) for hit in hits]
    if lapsed := [Dropped(id) for id in ids if _lapses(id) <= now]:
        storage.commit([change for one in lapsed for change in changes(toolset, one, now)], False)
    lives = [tool.operator_within for tool in (policy.rules.tools if policy else ())]
    shortest = microseconds(min(filter(None, lives), default=86_400))
    return min([now + shortest, *map(_lapses, ids)])


def _read(storage: Storage, toolset: str, kind: str, ids: list[str]) -> list[bytes]:
    """The facts of each. One that has lapsed, or is damaged, has none."""
    live = [id for id in ids if _lapses(id) > storage.time.now()]
    pages = storage.pages([Cursor(toolset, kind + id, None, Kind.ITEM) for id in live])
    facts = {id: one.facts for id, one in zip(live, pages, strict=True) if isinstance(one, Page)}
    return [facts.get(id, b"") for id in ids]


def _lapses(id: str) -> int:
    return int(id[:14], 16) if _ID.fullmatch(id) else 0
