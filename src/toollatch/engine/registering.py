"""Setting a toolset's rules while requests, and other sidecars, go on.

A change that needs some counts to be empty looks at them twice. Between the two it freezes them in
the registry, which every commit under a limit depends on, so nothing is taken unseen.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final

from msgspec.structs import replace

from toollatch.core._core import Policy
from toollatch.engine.registry import Pause, Registry
from toollatch.engine.rule_changes import Declared, IsLive, RuleChange, declared_in, rejoined
from toollatch.engine.toolset import Toolset
from toollatch.errors import DataLoss, FailedPrecondition, LatchError
from toollatch.store.base import StoredToolset
from toollatch.text import quoted

_LEAST_FREEZE: Final = 5.0  # seconds, after which others assume that this process has died
_PAUSES_LOST: Final = "the store lost what was paused: pause that again, and then resume all"


@dataclass
class NewRules:
    """Rules that are being set. An engine sets one toolset's at a time."""

    toolset: Toolset
    policy: Policy
    own: bool
    pinned: bool
    is_live: IsLive

    def put_in_force(self) -> None:
        """Raises, and changes nothing, if that would lose live counts."""
        toolset, declared = self.toolset, declared_in(self.policy.rules, self.policy.limits)
        if toolset.pinned and not self.pinned:
            raise FailedPrecondition(
                f"the toolset {quoted(toolset.name)} comes from a manifest file: "
                "edit that file, or register under another name"
            )
        is_stopped = any(binding.stopped for binding in toolset.bindings)
        if toolset.pinned and declared == toolset.declared and not is_stopped:
            toolset.install(self.policy)  # so it reloads while the store is down
        elif not self._try(declared):
            try:
                while not self._try(declared):
                    pass
            except BaseException:
                with suppress(LatchError):  # a freeze also ends by itself
                    self._thaw()
                raise

    def _try(self, declared: Declared) -> bool:
        """False if it has frozen some counts, or lost a race, and must look again."""
        name, known = self.toolset.name, self.toolset.registry
        try:
            with self.toolset.storage:
                position, stored = self.toolset.stored_registry()
        except DataLoss:
            if not all(limit.licence for limit in declared.limits):
                raise
            position, stored = None, Registry(format=3)
            known = stored.with_pause(Pause("*", "", _PAUSES_LOST, self.toolset.storage.time.now()))
        before, began = rejoined(name, known, stored), time.monotonic()
        change = RuleChange(name, before, declared, self.is_live).guard()
        now = self.toolset.storage.time.now()
        if change.found_empty <= stored.frozen:
            after = change.file(now)
            return self._store(position, after, after != stored, with_rules=True)
        until = now + round((_LEAST_FREEZE + 3 * (time.monotonic() - began)) * 1e6)
        frozen = replace(before, frozen=before.frozen | change.found_empty, frozen_until=until)
        self._store(position, frozen, True)
        return False

    def _thaw(self) -> None:
        with self.toolset.storage:
            position, stored = self.toolset.stored_registry()
        if stored.frozen:
            registry = rejoined(self.toolset.name, self.toolset.registry, stored)
            self._store(position, registry.thawed(), True)

    def _store(
        self, position: Any, registry: Registry, changed: bool, with_rules: bool = False
    ) -> bool:
        """Takes on a registry and, in the same step, the rules. False if it lost a race."""
        toolset = self.toolset
        with toolset.storage as storage:
            if changed:
                position = toolset.write_registry(position, registry)
                if position is None:
                    return False
            elif toolset.stored_registry()[0] != position:
                return False
            if with_rules and not self.pinned:
                stored = StoredToolset(self.policy.revision, self.policy.rules.encode())
                try:
                    storage.call(storage.store.save_toolset, (toolset.name, stored))
                except BaseException:  # it may have been saved, so the store must be asked again
                    toolset.adopt(None)
                    toolset.set_registry(registry, position)
                    raise
            if with_rules:
                toolset.registry, toolset.cursor.position = registry, position
                toolset.own |= self.own or self.pinned
                toolset.pinned = self.pinned
                toolset.install(self.policy)
            else:
                toolset.set_registry(registry, position)
        return True
