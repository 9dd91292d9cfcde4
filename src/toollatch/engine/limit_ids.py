"""Which counts belong to which limit, as the rules change.

Each limit has a random id, with which the ids of its counts start. A toolset's ids are stored
beside its counts and never dropped, so sidecars with older and newer rules find their own.
"""

import secrets
from collections.abc import Callable, Sequence
from typing import Final

import msgspec

from toollatch.core.counts.limit import CompiledLimit
from toollatch.errors import DataLoss, FailedPrecondition
from toollatch.rules import Counts
from toollatch.text import quoted

SUBJECT: Final = "limits"  # no count has this id


class InForce(msgspec.Struct, frozen=True):
    """What is needed to tell whether a limit's counts are live, once it is gone."""

    id: str
    shared: bool
    window: int
    counts: Counts


class LimitIds(msgspec.Struct):
    """Its JSON is part of the stored format."""

    ids: dict[str, str] = {}  # by name and meaning
    in_force: dict[str, InForce] = {}  # by name, under the rules that were last set

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def decode(cls, toolset: str, stored: bytes) -> "LimitIds":
        try:
            return msgspec.json.decode(stored, type=cls) if stored else cls()
        except (msgspec.DecodeError, UnicodeError):
            raise damaged(toolset) from None

    def name(self, toolset: str, limits: Sequence[CompiledLimit]) -> None:
        """Gives their ids to the limits of rules that have been set."""
        for limit in limits:
            if (id := self.ids.get(_key(limit.rule, limit))) is None:
                raise damaged(toolset)
            limit.id, limit.seed = id, int(id, 16)

    def changed_to(
        self, limits: Sequence[CompiledLimit], is_live: Callable[[InForce], bool]
    ) -> "LimitIds":
        """The ids under new rules. Raises if those would lose live toolset counts unasked."""
        new, carried = LimitIds(dict(self.ids)), set()
        # Of two with a claim to one id, it goes to the limit that has it now, or its heir.
        for limit in sorted(limits, key=lambda limit: not self._continues(limit)):
            id = self._id_for(limit)
            if id in carried:
                id = secrets.token_hex(8)
            carried.add(id)
            new.ids[_key(limit.rule, limit)] = id
            new.in_force[limit.rule] = InForce(id, limit.shared, limit.window, limit.counts)

        known = {limit.id for limit in self.in_force.values()}
        come = [limit for limit in limits if new.in_force[limit.rule].id not in known]
        for rule, old in self.in_force.items():
            if not old.shared or old.id in carried:
                continue
            changed = [limit for limit in come if rule in (limit.rule, limit.written.was)]
            heirs = changed or [limit for limit in come if limit.rule not in self.in_force]
            unasked = [limit.rule for limit in heirs if not limit.written.start_afresh]
            if unasked and is_live(old):
                raise FailedPrecondition(_loss(rule, unasked[0], bool(changed)))
        return new

    def _continues(self, limit: CompiledLimit) -> bool:
        return limit.rule in self.in_force or limit.written.was in self.in_force

    def _id_for(self, limit: CompiledLimit) -> str:
        own = self.ids.get(_key(limit.rule, limit))
        if own and limit.rule in self.in_force and self.in_force[limit.rule].id == own:
            return own
        # A limit that comes back gets its old id, which another sidecar may still be using.
        return self.ids.get(_key(limit.written.was, limit)) or own or secrets.token_hex(8)


def damaged(toolset: str) -> DataLoss:
    return DataLoss(
        f"the store has lost which counts belong to the limits of toolset {quoted(toolset)}: "
        "restore a backup, or set the rules again with startAfresh: true on every limit"
    )


def _key(name: str, limit: CompiledLimit) -> str:
    """A toolset's counts mean something else once any of these has changed."""
    written = limit.written
    meaning = [written.per, written.sum, written.counts] if limit.shared else []
    return msgspec.json.encode([name, *meaning]).decode()


def _loss(old: str, new: str, changed: bool) -> str:
    afresh = f"Add startAfresh: true to {quoted(new)} to let them go"
    if changed:
        return (
            f"the limit {quoted(old)} has live counts, which a change to its per, sum, scope or "
            f"counts would lose. {afresh}, or undo the change (was: TOOL.LIMIT only renames)"
        )
    return (
        f"the limit {quoted(old)} has live counts, and goes as {quoted(new)} comes. {afresh}, "
        f"or was: {old} to carry them over"
    )
