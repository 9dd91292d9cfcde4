"""A toolset as an engine knows it: its rules in force, and its registry."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from toollatch.core._core import Policy
from toollatch.engine._engine import Cache, RulesInForce, Storage
from toollatch.engine.event_queue import EventQueue
from toollatch.engine.registry import Binding, Registry, damaged_registry
from toollatch.engine.rule_changes import Declared, declared_in, kept_up
from toollatch.errors import DataLoss, FailedPrecondition, ResourceExhausted, Unavailable
from toollatch.rules import Rules
from toollatch.store.base import LIMITS_ID, Change, Conflict, Cursor, Kind, StoredToolset
from toollatch.values.definitions import written_out

MOST_RECEIVERS = 16
_log = logging.getLogger("toollatch")


class Toolset(RulesInForce):
    """The storage must be entered for each method that reads or writes its registry."""

    def __init__(self, name: str, storage: Storage, cache: Cache) -> None:
        super().__init__(name)
        self.storage, self._cache = storage, cache
        self.own = False  # it was given its rules, and follows none that others register
        self.pinned = False  # those come from a file
        self.registry = Registry(format=3)  # as it was last read or written
        self.cursor = Cursor(name, LIMITS_ID, None, Kind.COUNT)  # at that registry
        self.declared = Declared()  # by its policy, for the registry
        self.bindings: list[Binding] = []  # of its policy's limits
        self.needs_following = True
        self.next_expiry = 0  # when to look for lapsed requests, old deletions and long queues
        self._paused: set[str] = set()  # by its policy
        self._installing = threading.RLock()  # a reload may not wait for the storage

    def adopt(self, policy: Policy | None) -> None:
        """Takes on its stored rules, or None for none. Its own come first."""
        if not self.own:
            self.install(policy)

    def install(self, policy: Policy | None) -> None:
        """Binds the policy's limits by the registry, which must know them."""
        with self._installing:
            self.needs_following = policy is None or bool(self.registry.frozen)
            declared = Declared() if policy is None else declared_in(policy.rules, policy.limits)
            bindings = self.registry.bind(self._with_ids(declared).limits)
            assert bindings is not None
            entries = written_out(policy.rules).tools if policy and self.registry.paused else ()
            paused = {name for pause in self.registry.paused for name in pause.stops(entries)}
            is_same = policy and self.policy and policy.revision == self.policy.revision
            if is_same and (bindings, paused) == (self.bindings, self._paused):
                return
            if policy is not None:
                if policy is self.policy or paused:  # one that is in use never changes
                    policy = Policy(policy.rules, policy.revision, paused)
                self._bind_limits(policy, bindings)
            with self._cache.lock:
                self._cache.reads_values |= policy is not None and policy.reads_values
                self._cache.drop_folds(self.name)
                self.declared, self.bindings, self._paused = declared, bindings, paused
                self.next_expiry = 0
                self.set_policy(policy)

    def set_registry(self, registry: Registry, position: Any) -> None:
        with self._installing:
            self.registry, self.cursor.position = registry, position
            if registry.bind(self._with_ids(self.declared).limits) is not None:
                self.install(self.policy)

    def follow_registry(
        self, declared: Declared, amend: Callable[[Registry], Registry] = copy
    ) -> None:
        """Takes on the stored registry, once it has put back whatever that has lost."""
        declared = self._with_ids(declared)
        while True:
            position, stored = self.stored_registry()
            now = self.storage.time.now()
            registry = amend(kept_up(self.name, self.registry, stored, declared, now))
            if registry == stored or (position := self.write_registry(position, registry)):
                return self.set_registry(registry, position)

    def amend(self, change: Callable[[Registry], Registry]) -> None:
        """Changes the stored registry. It enters the storage itself."""
        with self.storage:
            self.follow_registry(self.declared, change)

    def queues(self) -> list[EventQueue]:
        return [EventQueue(self.storage, self.name, name) for name in self.registry.receivers]

    def set_receiver(self, name: str, on: bool) -> None:
        """Starts, or stops, queueing events under that name. It enters the storage itself."""
        if on == (name in (names := self.registry.receivers)):
            return
        if on and len(names) >= MOST_RECEIVERS:
            raise ResourceExhausted(f"too many receivers of events: forget one of {sorted(names)}")
        change = set.union if on else set.difference
        self.amend(lambda now: replace(now, receivers=change(now.receivers, {name})))

    def stored_registry(self) -> tuple[Any, Registry]:
        """Gives it after its position."""
        while not (page := self.storage.pages([replace(self.cursor, position=None)])[0]):
            pass
        if isinstance(page, DataLoss) and not self.storage.shared:
            raise damaged_registry(self.name) from page  # a server's error names its own way out
        if isinstance(page, Exception):
            raise page
        registry = Registry.decode(self.name, page.facts)
        if not registry.time:  # format 2 noted no `maxRuns`, but registered rules can tell
            stored = self.storage.read({self.name: None}, [])[0].get(self.name)
            if isinstance(stored, StoredToolset):
                with suppress(msgspec.DecodeError):
                    registry.note_run_limits(declared_in(Rules.decode(stored.rules), []).run_limits)
        return page.position, registry

    def write_registry(self, position: Any, registry: Registry) -> Any:
        """Gives its new position, or None if it is no longer at that one."""
        compares_positions = self.storage.shared or position is None
        if not compares_positions and self.stored_registry()[0] != position:
            return None
        name, facts, now = self.name, registry.encode(), self.storage.time.now()
        change = Change(name, LIMITS_ID, position, None, True, facts, now, Kind.COUNT, watched=True)
        [position] = self.storage.commit([change], True)
        if isinstance(position, Conflict):
            self.stored_registry()  # raises if it is damage, and no race, that is in the way
            return None
        return position

    def _with_ids(self, declared: Declared) -> Declared:
        """While their declarations stay the same, limits keep their ids if they can."""
        if declared != self.declared:
            return declared
        pairs = zip(declared.limits, self.bindings, strict=True)
        return declared._replace(limits=tuple(replace(limit, id=now.id) for limit, now in pairs))

    def _bind_limits(self, policy: Policy, bindings: list[Binding]) -> None:
        for limit, binding in zip(policy.limits, bindings, strict=True):
            if binding.warning and binding not in self.bindings:
                _log.warning("In toolset %r, %s", self.name, binding.warning)
            limit.id, limit.seed = binding.id, int(binding.id, 16)
            limit.inherits_runs = binding.inherits_runs
            if binding.stopped and not policy.rules.shadow:
                # Registered rules are about to be replaced, as frozen counts are.
                for_good = self.own and binding.id in self.registry.replaced
                error = FailedPrecondition if for_good else Unavailable
                limit.stopped = partial(error, binding.stopped)
        policy.limits_by_id = {limit.id: limit for limit in policy.limits}
