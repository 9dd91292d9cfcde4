"""An engine's toolsets, kept in step with the rules and registries that its store holds."""

from collections.abc import Collection

import msgspec

from toollatch.core._core import Policy
from toollatch.core.items import Item
from toollatch.engine import approvals
from toollatch.engine._engine import Decider
from toollatch.engine.event_queue import Event
from toollatch.engine.rule_changes import declared_in
from toollatch.engine.toolset import Toolset
from toollatch.errors import DataLoss, LatchError
from toollatch.rules import Rules
from toollatch.store.base import Change, Cursor, Page, StoredToolset
from toollatch.text import quoted


class Toolsets:
    def __init__(self, decider: Decider) -> None:
        self._storage, self._cache = decider.storage, decider.cache
        self.by_name: dict[str, Toolset] = decider.toolsets

    def named(self, name: str) -> Toolset:
        """It is made, without rules, if need be."""
        known = self.by_name.get(name)
        return known or self.by_name.setdefault(name, Toolset(name, self._storage, self._cache))

    def read(
        self, names: Collection[str], cursors: list[Cursor]
    ) -> tuple[dict[str, DataLoss], list[Page | Exception | None]]:
        """Follows those toolsets in one read with the cursors. Gives their damage, and pages.

        The storage must be entered.
        """
        revisions: dict[str, str | None] = {}
        watched: list[Toolset] = []
        for name in names:
            toolset = self.by_name.get(name)
            if toolset is None or toolset.policy is None:
                revisions[name] = None
                continue
            if self._storage.shared and not toolset.own:
                revisions[name] = toolset.policy.revision
            if self._storage.may_be_behind() or toolset.registry.frozen:
                watched.append(toolset)
        if not (revisions or watched or cursors):
            return {}, []
        changed, pages = self._storage.read(revisions, [one.cursor for one in watched] + cursors)

        damaged = {}
        for name, stored in changed.items():
            policy = None
            try:
                policy = self._stored_policy(name, stored)
            except DataLoss as error:
                damaged[name] = error
            if policy is not None or name in self.by_name:
                self.named(name).adopt(policy)
        for toolset, page in zip(watched, pages, strict=False):
            is_current = isinstance(page, Page) and page.position == toolset.cursor.position
            if toolset.name not in changed and (toolset.registry.frozen or not is_current):
                try:
                    toolset.follow_registry(toolset.declared)
                except DataLoss as error:
                    damaged[toolset.name] = error
        return damaged, pages[len(watched) :]

    def conditions(self, names: Collection[str]) -> tuple[dict[str, str], list[Cursor]]:
        """What must still hold at a commit: the registered rules' revisions, and the registries."""
        revisions, cursors = {}, []
        for toolset in filter(None, map(self.by_name.get, names)):
            if toolset.policy is not None and not toolset.own:
                revisions[toolset.name] = toolset.policy.revision
            cursors.append(toolset.cursor)
        return revisions, cursors

    def changes_for(self, items: list[tuple[str, Item]]) -> list[Change]:
        """Those that store each (toolset, item). Of two for one item, the later stands."""
        changes, now = [], self._storage.time.now()
        for name, item in items:
            if not isinstance(item, dict):
                changes += approvals.changes(name, item, now)
            elif queues := self.by_name[name].queues():
                event, self.by_name[name].next_expiry = Event.of(now, item, name), 0
                changes += [queue.change(event.id, event) for queue in queues]
        return list({(change.toolset, change.id): change for change in changes}.values())

    def _stored_policy(self, name: str, stored: StoredToolset | Exception | None) -> Policy | None:
        if stored is None:
            return None
        if isinstance(stored, Exception):
            raise stored
        try:
            # The revision is the one stored, which another version might not arrive at.
            policy = Policy(Rules.decode(stored.rules), stored.revision)
        except LatchError:
            raise
        except (msgspec.DecodeError, KeyError, ValueError):
            raise DataLoss(
                f"the stored rules of toolset {quoted(name)} are damaged, or come from a newer "
                "toollatch: register them again"
            ) from None
        self.named(name).follow_registry(declared_in(policy.rules, policy.limits))
        return policy
