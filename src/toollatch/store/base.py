"""What an engine asks of a store. A store keeps bytes in order and knows nothing of rules.

The bytes belong to a subject, such as a conversation, or a count that conversations share.
Times are microseconds since 1970.
"""

import base64
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from enum import IntEnum
from typing import Any, Final, NamedTuple

import msgspec

from toollatch.errors import InvalidArgument

FORMAT_VERSION: Final = 3  # of all that is stored, in every store
# The id of the one count that holds the record of a toolset's limits. Release 0.2 used the same id:
# it finds data there that it cannot read, and so stops instead of starting counts of its own.
LIMITS_ID: Final = "limits"


class Kind(IntEnum):
    """Of a subject. Each has its own ids."""

    CONVERSATION = 0
    COUNT = 1
    DELETION = 2
    ITEM = 3  # always written whole, with `erase`, and read in one round


class Cursor(msgspec.Struct, gc=False):
    """How much of a subject the caller holds."""

    toolset: str
    id: str
    position: Any  # as the store last gave it; None for nothing
    kind: Kind = Kind.CONVERSATION


class Page(msgspec.Struct, gc=False):
    """What brings a cursor up to date."""

    position: Any  # None if the subject is not stored
    facts: bytes
    whole: bool  # the facts replace what the caller holds, rather than follow it


class Change(msgspec.Struct, gc=False):
    """New facts for one subject."""

    toolset: str
    id: str
    position: Any  # how far the caller read; None replaces whatever deletion or item is there
    revision: str | None  # of the registered rules that decided; None for the caller's own rules
    erase: bool  # remove the stored facts before adding these
    facts: bytes  # may be empty with `erase`
    time: int
    kind: Kind = Kind.CONVERSATION
    open_since: int = 0  # when its oldest pending or unknown run started; 0 if it has none
    together: bool = False  # a commit stores all of the changes that have this, or none of them
    watched: bool = False  # other commits name this subject in their conditions


class Order(IntEnum):
    LATEST = 0  # the last written first
    ID = 1  # by the UTF-8 bytes of the id
    OPEN = 2  # only conversations with an `open_since`, the earliest first


class Scan(msgspec.Struct, frozen=True):
    """Asks for a page of a toolset's subjects. Only conversations have an order but `ID`."""

    toolset: str
    order: Order
    limit: int
    token: str = ""  # from the page before
    prefix: str = ""  # with `Order.ID`: how the ids start
    kind: Kind = Kind.CONVERSATION

    def token_for(self, place: object) -> str:
        """The token of the page that goes on from a place, which each store defines for itself."""
        return base64.urlsafe_b64encode(msgspec.msgpack.encode((self.order, place))).decode()

    def place(self, kind: Any, is_valid: Callable[[Any], bool]) -> Any:
        with suppress(ValueError, msgspec.DecodeError):
            packed = base64.urlsafe_b64decode(self.token)
            order, place = msgspec.msgpack.decode(packed, type=tuple[Order, kind])
            if order == self.order and is_valid(place):
                return place
        raise InvalidArgument("the page token is not one that this listing gave: start again")


class ScanHit(msgspec.Struct, gc=False):
    id: str
    time: int  # of its last change


class StoredToolset(NamedTuple):  # its fields are part of the SQLite format
    revision: str
    rules: bytes


Found = tuple[dict[str, StoredToolset | Exception | None], list[Page | Exception | None]]


class Conflict:
    """In place of a position: someone else changed the subject or its rules first."""


class Store:
    """Called by one thread at a time. Trouble is `Unavailable` or `DataLoss`, never a hang.

    The methods after `scan` do nothing here, which suits only a store that dies with its process.
    """

    shared = False  # others may write too, so a cached conversation is checked before every answer
    now = 0  # a shared store's own clock, taken no earlier than the data of the last `read`
    size = 0  # the bytes of all facts, if it keeps them in this process's memory

    def read(self, revisions: Mapping[str, str | None], cursors: Sequence[Cursor]) -> Found:
        """The named toolsets that are not at these revisions, and one page for each cursor.

        An exception in place of a toolset or a page fails that one alone. None means that a toolset
        is no longer stored, or that a long history is partly read: ask again.
        """
        raise NotImplementedError

    def commit(
        self, changes: Sequence[Change], sync: bool, conditions: Sequence[Cursor] = ()
    ) -> list[Any]:
        """Stores the changes, at most one a subject; gives each one's new position.

        A shared store gives a `Conflict`, and leaves that change out, where the position or the
        revision is not current. It does so for all of a toolset's changes if a subject of that
        toolset in `conditions` is no longer at its position. None of those changes lands after a
        `watched` change to the subject. With `sync`, the changes survive power loss.
        """
        raise NotImplementedError

    def scan(self, scan: Scan) -> tuple[list[ScanHit], str]:
        """A page, in bounded time, and the token of the next, or "" at the end.

        A page may be short, or empty, before the end. A bad token is `InvalidArgument`.
        """
        raise NotImplementedError

    def toolset_names(self) -> list[str]:
        """Those of the registered toolsets."""
        return []

    def save_toolset(self, name: str, toolset: StoredToolset) -> None:
        """Stores a registered toolset, durably."""

    def expired(self, before: int) -> list[tuple[str, str]]:
        """Some conversations last written before that time, in bounded time; each call goes on
        from the last. A store that expires them by itself gives none. No other kind expires."""
        return []

    def check(self) -> None:
        """Raises unless the store can be read and written."""

    def close(self) -> None: ...


def conversation_key(toolset: str, conversation: str) -> str:
    """Part of the stored format. The length keeps ("a:b", "c") apart from ("a", "b:c")."""
    return f"{len(toolset)}:{toolset}:{conversation}"


def split_key(key: str) -> tuple[str, str]:
    length, _, names = key.partition(":")
    return names[: int(length)], names[int(length) + 1 :]
