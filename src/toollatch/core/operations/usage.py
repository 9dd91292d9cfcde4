"""What is used of a count, and an operator's request to free or adjust it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from toollatch.core.history.notes import Amount, Decided, Freed, Revised
from toollatch.errors import FailedPrecondition, InvalidArgument
from toollatch.rules import Counts
from toollatch.text import quoted

if TYPE_CHECKING:
    from toollatch.core._core import CompiledLimit


class Use(NamedTuple):
    limit: "CompiledLimit"
    id: str
    used: Amount
    last_free: tuple[int, Freed] | None = None  # with its time
    damage: str = ""
    succeeded: Amount = 0  # of `used`, where it is about to be adjusted


class Freeing(NamedTuple):
    """As `FreeRequest` in the contract."""

    by: str
    note: str
    seen: Amount | None = None
    not_freed_since: int | None = None
    adjust: Amount | None = None

    def check(self, use: Use) -> None:
        """A count that was freed may have filled to the same amount again, so both are checked."""
        refused = "nothing was done, since the count has changed"
        since = self.not_freed_since
        if use.last_free and since is not None and use.last_free[0] > since:
            done = "adjusted" if use.last_free[1].adjusted else "freed"
            raise FailedPrecondition(f"{refused}: it was {done} {signed(use.last_free[1])}")
        if self.seen not in (None, use.used):
            raise FailedPrecondition(f"{refused}: look at it again")
        if self.adjust is None:
            return
        if not self.adjust or use.limit.counts is Counts.RUNNING:
            raise InvalidArgument("an adjustment is not zero, and not of a count of running calls")
        if self.adjust < -use.succeeded:
            raise FailedPrecondition(
                f"the runs that succeeded hold only {use.succeeded}: settle the others instead"
            )

    def note_on(self, use: Use) -> Freed | None:
        """None if there is nothing to change."""
        adjusted = self.adjust is not None
        note = Freed(use.id, use.limit.rule, self.adjust or use.used, self.by, self.note, adjusted)
        return note if use.used or use.damage or note.amount > 0 else None


def fullest(forms: Sequence[Use]) -> Use:
    """Of the counts of one value's forms, the one that refuses a call first."""
    frees = [use.last_free for use in forms if use.last_free]
    last_free = max(frees, key=lambda free: free[0], default=None)
    return max(forms, key=lambda use: (bool(use.damage), use.used))._replace(last_free=last_free)


def signed(act: Decided | Freed | Revised) -> str:
    return f"by {quoted(act.by) if act.by else 'an operator'}, with the note {act.note!r}"
