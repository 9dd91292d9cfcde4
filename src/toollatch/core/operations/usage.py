"""What is used of a count, and an operator's request to free it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from toollatch.core.history.notes import Amount, Freed, Revised
from toollatch.errors import FailedPrecondition
from toollatch.text import quoted

if TYPE_CHECKING:
    from toollatch.core._core import CompiledLimit


class Use(NamedTuple):
    limit: "CompiledLimit"
    id: str
    used: Amount
    last_free: tuple[int, Freed] | None = None  # with its time
    damage: str = ""


class Freeing(NamedTuple):
    """As `FreeRequest` in the contract."""

    by: str
    note: str
    seen: Amount | None = None
    not_freed_since: int | None = None

    def check(self, use: Use) -> None:
        """A count that was freed may have filled to the same amount again, so both are checked."""
        refused = "nothing was freed, since the count has changed"
        since = self.not_freed_since
        if use.last_free and since is not None and use.last_free[0] > since:
            raise FailedPrecondition(f"{refused}: it was freed {signed(use.last_free[1])}")
        if self.seen not in (None, use.used):
            raise FailedPrecondition(f"{refused}: look at it again")

    def note_on(self, use: Use) -> Freed:
        return Freed(use.id, use.limit.rule, use.used, self.by, self.note)


def fullest(forms: Sequence[Use]) -> Use:
    """Of the counts of one value's forms, the one that refuses a call first."""
    frees = [use.last_free for use in forms if use.last_free]
    last_free = max(frees, key=lambda free: free[0], default=None)
    return max(forms, key=lambda use: (bool(use.damage), use.used))._replace(last_free=last_free)


def signed(act: Freed | Revised) -> str:
    return f"by {quoted(act.by) if act.by else 'an operator'}, with the note {act.note!r}"
