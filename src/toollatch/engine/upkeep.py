"""Removes what has expired, a bounded share at a time, so that requests go on in between."""

from contextlib import suppress
from functools import partial
from typing import Final

from toollatch.core._core import CompiledLimit, Policy, SharedCount, WithCounts
from toollatch.engine import approvals
from toollatch.engine._engine import Decider, Executor
from toollatch.engine.toolsets import Toolsets
from toollatch.errors import LatchError
from toollatch.store.base import Change, Kind, Order, Scan
from toollatch.store.deletions import DAY, KEPT_FOR

_SWEEP_EVERY: Final = 1_000_000  # microseconds
_TOOLSETS_A_SWEEP: Final = 8
_COUNTS_A_PAGE: Final = 500
_DELETIONS_A_PAGE: Final = 128
_COUNT_GRACE: Final = 30 * DAY  # an empty count stays this long, in case its window grows


class Upkeep:
    def __init__(self, decider: Decider, toolsets: Toolsets) -> None:
        self._decider, self._storage, self._toolsets = decider, decider.storage, toolsets
        self._count_tokens: dict[str, str] = {}  # of each toolset's next page
        self.next_sweep = 0

    def sweep(self) -> None:
        """Removes expired conversations, items and deletions. The storage must be entered."""
        now = self._decider.time.now()
        self.next_sweep = now + _SWEEP_EVERY
        if self._decider.retain and self._expire_conversations(now):
            self.next_sweep = now
        due = [one for one in list(self._toolsets.by_name.values()) if one.next_expiry <= now]
        for toolset in due[:_TOOLSETS_A_SWEEP]:
            toolset.next_expiry = now + 10 * _SWEEP_EVERY  # in case it fails
            lapse = approvals.expire(self._storage, toolset.name, now, toolset.policy)
            removal = self._expire_deletions(toolset.name, now)
            trimmed = [queue.trim() for queue in toolset.queues()]
            toolset.next_expiry = now + _SWEEP_EVERY if any(trimmed) else min(lapse, removal)
            self.next_sweep = min(self.next_sweep, toolset.next_expiry)
        self._decider.cache.besides = self._storage.store.size

    def remove_empty_counts(self, executor: Executor) -> None:
        """Looks at one page of each toolset's."""
        for name, toolset in list(self._decider.toolsets.items()):
            if (policy := toolset.policy) is not None and policy.shares_counts:
                with suppress(LatchError):  # the request in hand will meet it too, if it matters
                    self._remove_from_page(executor, name, policy)

    def _remove_from_page(self, executor: Executor, toolset: str, policy: Policy) -> None:
        token = self._count_tokens.pop(toolset, "")
        scan = Scan(toolset, Order.ID, _COUNTS_A_PAGE, token, kind=Kind.COUNT)
        heads, token = executor.scan(scan)
        for limit in policy.limits:
            before = self._decider.time.now() - _COUNT_GRACE - limit.window
            old = (head.id for head in heads if limit.shared and head.time < before)
            if idle := [id for id in old if id.startswith(limit.id)]:
                executor.execute(WithCounts(toolset, idle, partial(_remove_if_empty, limit)))
        self._count_tokens[toolset] = token

    def _expire_conversations(self, now: int) -> bool:
        """Says whether any had expired."""
        storage, cache = self._storage, self._decider.cache
        keys = storage.call(storage.store.expired, (now - self._decider.retain,))
        with cache.lock:
            for toolset, id in keys:
                cache.evict_conversation(toolset, id)
        if keys:
            storage.commit([Change(*key, None, None, True, b"", now) for key in keys], False)
        return bool(keys)

    def _expire_deletions(self, toolset: str, now: int) -> int:
        """Removes some of those that are old enough, and gives the time to look again."""
        scan = Scan(toolset, Order.ID, _DELETIONS_A_PAGE, kind=Kind.DELETION)
        heads, _ = self._storage.store.scan(scan)
        # The deletions of one day go together, once the last of them is old enough.
        due = {head.id: (head.time // DAY + 1) * DAY + KEPT_FOR for head in heads}
        old = [id for id, time in due.items() if time <= now]
        if not old:
            return due[heads[0].id] if heads else now + KEPT_FOR
        removals = [Change(toolset, id, None, None, True, b"", now, Kind.DELETION) for id in old]
        self._storage.commit(removals, False)
        return now + 1


def _remove_if_empty(limit: CompiledLimit, count: SharedCount) -> None:
    if not (count.use(limit) or count.frees):  # an operator's act stays on record
        count.erase()
