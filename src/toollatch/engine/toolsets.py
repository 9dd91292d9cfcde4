"""The toolsets that an engine knows, each with its rules in force and its registry."""

import logging
from functools import partial
from typing import Any

from msgspec.structs import replace

from toollatch.core._core import Policy
from toollatch.engine._engine import Decider, RulesInForce, unknown_toolset
from toollatch.engine.registry import Binding, Registry
from toollatch.engine.rule_changes import Declared, declared_in
from toollatch.errors import FailedPrecondition, Unavailable

_log = logging.getLogger("toollatch")


class Toolset(RulesInForce):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.own = False  # it was given its rules, and follows none that others register
        self.pinned = False  # those come from a file
        self.registry = Registry.empty()  # as it was last read or written
        self.registry_position: Any = None
        self.declared = Declared()  # by its policy, for the registry
        self.bindings: list[Binding] = []  # of its policy's limits
        self.needs_following = True

    def with_ids(self, declared: Declared) -> Declared:
        """While their declarations stay the same, limits keep their ids if they can."""
        if declared != self.declared:
            return declared
        pairs = zip(declared.limits, self.bindings, strict=True)
        return declared._replace(limits=tuple(replace(limit, id=now.id) for limit, now in pairs))


class Toolsets:
    """Its methods take the cache's lock."""

    def __init__(self, decider: Decider) -> None:
        self._decider, self._lock = decider, decider.cache.lock
        self.by_name: dict[str, Toolset] = decider.toolsets

    def named(self, name: str) -> Toolset:
        """It is made, without rules, if need be."""
        return self.by_name.get(name) or self.by_name.setdefault(name, Toolset(name))

    def policy_of(self, name: str) -> Policy:
        if (toolset := self.by_name.get(name)) is None or toolset.policy is None:
            self._decider.storage.check_open()
            raise unknown_toolset(name)
        return toolset.policy

    def set_registry(self, toolset: Toolset, registry: Registry, position: Any) -> None:
        """A policy never changes, so the toolset may need a new one."""
        toolset.registry, toolset.registry_position = registry, position
        bindings = registry.bind(toolset.with_ids(toolset.declared).limits)
        if (policy := toolset.policy) and bindings not in (None, toolset.bindings):
            policy = Policy(policy.rules, policy.revision)
        if bindings is not None:
            self.install(toolset, policy)

    def install(self, toolset: Toolset, policy: Policy | None) -> None:
        """Binds the policy's limits by the toolset's registry, which must know them."""
        toolset.needs_following = policy is None or bool(toolset.registry.frozen)
        declared = Declared() if policy is None else declared_in(policy.rules, policy.limits)
        bindings = toolset.registry.bind(toolset.with_ids(declared).limits)
        assert bindings is not None
        is_same = policy and toolset.policy and policy.revision == toolset.policy.revision
        if is_same and bindings == toolset.bindings:
            return
        for binding in bindings:
            if binding.warning and binding not in toolset.bindings:
                _log.warning("In toolset %r, %s", toolset.name, binding.warning)
        if policy is not None:
            _bind_limits(toolset, policy, bindings)
        with self._lock:
            self._decider.reads_values |= policy is not None and policy.reads_values
            self._decider.cache.drop_folds(toolset.name)
            toolset.declared, toolset.bindings = declared, bindings
            toolset.set_policy(policy)


def _bind_limits(toolset: Toolset, policy: Policy, bindings: list[Binding]) -> None:
    for limit, binding in zip(policy.limits, bindings, strict=True):
        limit.id, limit.seed = binding.id, int(binding.id, 16)
        limit.inherits_runs = binding.inherits_runs
        if binding.stopped and not policy.rules.shadow:
            # Registered rules are about to be replaced, as frozen counts are.
            for_good = toolset.own and binding.id in toolset.registry.replaced
            limit.stopped = partial(
                FailedPrecondition if for_good else Unavailable, binding.stopped
            )
    policy.limits_by_id = {limit.id: limit for limit in policy.limits}
