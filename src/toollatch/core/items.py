"""What a request has its engine store beside its conversation, in the same commit.

A conversation's facts only grow, so what must be erased later is an item of its own. Times are
microseconds since 1970, by the engine's clock. The JSON of these structs is a stored format.
"""

from typing import Any, TypeAlias

import msgspec


class ApprovalRequest(msgspec.Struct, frozen=True, omit_defaults=True):
    """A call that waits for an operator. It replaces any earlier item with its id."""

    id: str  # starts with `lapses` in 14 hexadecimal digits, so ids sort by that
    conversation: str
    tool: str
    rule: str
    made: int
    lapses: int
    shown: dict[str, Any] = {}
    arguments: dict[str, Any] | None = None  # None once it is decided


class Dropped(msgspec.Struct, frozen=True):
    """Erases the request with this id."""

    id: str


Announcement: TypeAlias = dict[str, Any]  # an event for operators, with its "type"
Item: TypeAlias = ApprovalRequest | Dropped | Announcement
