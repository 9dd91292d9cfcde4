"""Keeps an engine's toolsets in step with the rules and registries that its store holds."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import msgspec

from toollatch.core._core import Policy
from toollatch.engine._engine import Decider
from toollatch.engine.registry import Registry, damaged_registry
from toollatch.engine.rule_changes import Declared, declared_in, kept_up
from toollatch.engine.toolsets import Toolset, Toolsets
from toollatch.errors import DataLoss, LatchError
from toollatch.rules import Rules
from toollatch.store.base import LIMITS_ID, Change, Conflict, Cursor, Kind, Page, StoredToolset
from toollatch.text import quoted


class Follower:
    """The storage must be entered for each of its methods."""

    def __init__(self, decider: Decider, toolsets: Toolsets) -> None:
        self._storage, self._time, self._toolsets = decider.storage, decider.time, toolsets

    def read(
        self, names: Collection[str], cursors: list[Cursor]
    ) -> tuple[dict[str, DataLoss], list[Page | Exception | None]]:
        """Follows those toolsets in one read with the cursors. Gives their damage, and pages."""
        revisions: dict[str, str | None] = {}
        watched: list[Toolset] = []
        for name in names:
            toolset = self._toolsets.by_name.get(name)
            if toolset is None or toolset.policy is None:
                revisions[name] = None
                continue
            if self._storage.shared and not toolset.own:
                revisions[name] = toolset.policy.revision
            if toolset.bindings and (self._storage.shared or toolset.registry.frozen):
                watched.append(toolset)
        if not (revisions or watched or cursors):
            return {}, []
        changed, pages = self._storage.read(revisions, [*map(_registry_cursor, watched), *cursors])

        damaged = {}
        for name, stored in changed.items():
            try:
                self.adopt(name, self._stored_policy(name, stored))
            except DataLoss as error:
                self.adopt(name, None)
                damaged[name] = error
        for toolset, page in zip(watched, pages, strict=False):
            is_current = isinstance(page, Page) and page.position == toolset.registry_position
            if toolset.name not in changed and (toolset.registry.frozen or not is_current):
                try:
                    self._follow_registry(toolset, toolset.declared)
                except DataLoss as error:
                    damaged[toolset.name] = error
        return damaged, pages[len(watched) :]

    def conditions(self, names: Collection[str]) -> tuple[dict[str, str], list[Cursor]]:
        """What must still hold at a commit: the registered rules' revisions, and the registries."""
        revisions, cursors = {}, []
        for toolset in filter(None, map(self._toolsets.by_name.get, names)):
            if toolset.policy is not None and not toolset.own:
                revisions[toolset.name] = toolset.policy.revision
            if toolset.bindings:
                cursors.append(_registry_cursor(toolset))
        return revisions, cursors

    def adopt(self, name: str, policy: Policy | None) -> None:
        """Takes on a toolset's stored rules, or None for none. Its own come first."""
        if policy is not None or name in self._toolsets.by_name:
            toolset = self._toolsets.named(name)
            if not toolset.own:
                self._toolsets.install(toolset, policy)

    def stored_registry(self, name: str) -> tuple[Any, Registry]:
        """Gives it after its position."""
        while not (page := self._storage.pages([Cursor(name, LIMITS_ID, None, Kind.COUNT)])[0]):
            pass
        if isinstance(page, DataLoss) and not self._storage.shared:
            raise damaged_registry(name) from page  # a server's error names its own way out
        if isinstance(page, Exception):
            raise page
        registry = Registry.decode(name, page.facts)
        if not registry.time:  # format 2 noted no `maxRuns`, but registered rules can tell
            stored = self._storage.read({name: None}, [])[0].get(name)
            if isinstance(stored, StoredToolset):
                with suppress(msgspec.DecodeError):
                    registry.note_run_limits(declared_in(Rules.decode(stored.rules), []).run_limits)
        return page.position, registry

    def write_registry(self, name: str, position: Any, registry: Registry) -> Any:
        """Gives its new position, or None if it is no longer at that one."""
        compares_positions = self._storage.shared or position is None
        if not compares_positions and self.stored_registry(name)[0] != position:
            return None
        facts, now = registry.encode(), self._time.now()
        change = Change(name, LIMITS_ID, position, None, True, facts, now, Kind.COUNT, watched=True)
        [position] = self._storage.commit([change], True)
        if isinstance(position, Conflict):
            self.stored_registry(name)  # raises if it is damage, and no race, that is in the way
            return None
        return position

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
        if policy.limits:
            declared = declared_in(policy.rules, policy.limits)
            self._follow_registry(self._toolsets.named(name), declared)
        return policy

    def _follow_registry(self, toolset: Toolset, declared: Declared) -> None:
        """Takes on the stored registry, once it has put back whatever that has lost."""
        declared, position = toolset.with_ids(declared), None
        while position is None:
            position, stored = self.stored_registry(toolset.name)
            registry = kept_up(toolset.name, toolset.registry, stored, declared, self._time.now())
            if registry != stored:
                position = self.write_registry(toolset.name, position, registry)
        self._toolsets.set_registry(toolset, registry, position)


def _registry_cursor(toolset: Toolset) -> Cursor:
    return Cursor(toolset.name, LIMITS_ID, toolset.registry_position, Kind.COUNT)
