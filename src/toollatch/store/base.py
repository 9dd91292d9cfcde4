"""What the journal asks of a store. A store keeps bytes in order and knows nothing of rules."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import msgspec


class Cursor(msgspec.Struct, gc=False):
    """How much of a conversation the caller holds."""

    toolset: str
    conversation: str
    position: Any  # as the store last gave it; None for nothing


class Page(msgspec.Struct, gc=False):
    """What brings a cursor up to date."""

    position: Any  # None if the conversation is not stored
    facts: bytes
    whole: bool  # the facts replace what the caller holds, rather than follow it


class Change(msgspec.Struct, gc=False):
    """New facts for one conversation."""

    toolset: str
    conversation: str
    position: Any  # where the caller read up to
    revision: str | None  # of the registered rules that decided; None for the caller's own rules
    erase: bool  # remove the stored facts before adding these
    facts: bytes  # may be empty with `erase`
    time: int  # microseconds since 1970


class StoredToolset(msgspec.Struct, gc=False):
    revision: str
    rules: bytes


class Conflict:
    """In place of a position: someone else changed the conversation or its rules first."""


class Store(Protocol):
    """Called by one thread at a time. Trouble is `Unavailable` or `DataLoss`, never a hang."""

    shared: bool  # others may write too, so a cached conversation is checked before every answer

    def read(
        self, revisions: Mapping[str, str | None], cursors: Sequence[Cursor]
    ) -> tuple[dict[str, StoredToolset | Exception | None], list[Page | Exception | None]]:
        """The named toolsets that are not at these revisions, and one page for each cursor.

        An exception in place of a toolset or a page fails that one alone. None means that a toolset
        is no longer stored, or that a long history is partly read: ask again.
        """

    def commit(self, changes: Sequence[Change], sync: bool) -> list[Any]:
        """Stores the changes, at most one a conversation; gives each one's new position.

        A shared store gives a `Conflict`, and leaves that change out, where the position or the
        revision is not current. With `sync`, the changes survive power loss.
        """

    def save_toolset(self, name: str, toolset: StoredToolset) -> None:
        """Stores a registered toolset, durably."""

    def expired(self, before: int) -> list[tuple[str, str]]:
        """Some conversations last written before that time, in bounded time; each call goes on
        from the last. A store that expires them by itself gives none."""

    def check(self) -> None:
        """Raises unless the store can be read and written."""

    def close(self) -> None: ...
