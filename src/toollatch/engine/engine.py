"""Toolsets and their conversations, in memory or in front of a store."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Final, cast

from msgspec.structs import replace

from toollatch import bounds
from toollatch.core._core import (
    CompiledLimit,
    Decide,
    Policy,
    ReadForFork,
    microseconds,
    toolset_name,
)
from toollatch.core.items import ApprovalRequest
from toollatch.engine import approvals
from toollatch.engine._engine import Decider, MemoryExecutor, StoreExecutor
from toollatch.engine.event_queue import Event, EventQueue
from toollatch.engine.liveness import is_live
from toollatch.engine.registering import NewRules
from toollatch.engine.registry import Pause
from toollatch.engine.toolset import Toolset
from toollatch.engine.toolsets import Toolsets
from toollatch.engine.upkeep import Upkeep
from toollatch.errors import DataLoss, FailedPrecondition, InvalidArgument, NotFound, Unavailable
from toollatch.rules import Rules
from toollatch.store import MEMORY, deletions, open_store
from toollatch.store.base import Page, Scan, ScanHit, Store
from toollatch.store.memory import MemoryStore
from toollatch.text import quoted
from toollatch.values.definitions import written_out

_EXPIRY_SHARE: Final = 20_000  # conversations in memory that one `maintain` looks at
_NO_OPERATOR: Final = (
    "this sidecar has no operator's token, so an agent could approve its own calls: "
    "start it with --operator-token-file"
)


class Engine:
    """Answers requests, from any number of threads. It owns its store, if it is given one."""

    def __init__(
        self,
        store: Store | None = None,
        *,
        retain: float | None = None,
        memory_limit: int | None = None,
        clock: Callable[[], float] | None = None,
    ) -> None:
        if memory_limit is None:
            memory_limit = bounds.DEFAULT_CACHE_BYTES if store else bounds.DEFAULT_MEMORY_BYTES
        if memory_limit < 0:
            raise InvalidArgument("the memory limit is negative: give a number of bytes")
        retained = 0 if retain is None else max(1, microseconds(retain))
        self._decider = decider = Decider(store or MemoryStore(), memory_limit, retained, clock)
        self.storage, self.cache, self.toolsets = decider.storage, decider.cache, Toolsets(decider)
        self._upkeep = Upkeep(decider, self.toolsets)
        self.has_operator = True  # someone other than an agent can decide a request for approval
        self.receiver = ""  # if set, it gets the events of each toolset that is registered
        self._registering = threading.Lock()
        kind = StoreExecutor if store else MemoryExecutor
        self.executor = kind(decider, self._upkeep, self.toolsets)
        self.execute, self.execute_all = self.executor.execute, self.executor.execute_all
        self.scan, self.time = self.executor.scan, decider.time.now

    def register(
        self,
        toolset: str,
        rules: Rules,
        *,
        pinned: bool = False,
        own: bool = False,
        on_warning: Callable[[str], object] = lambda warning: None,
    ) -> str:
        """Sets a toolset's rules, and gives their revision.

        `own` rules are stored, but stay in force here whatever others register. `pinned` ones are
        a file's: they are not stored, and only pinned ones replace them.
        """
        name, policy = toolset_name(toolset), Policy(rules)
        if not self.has_operator:
            self._refuse_operators_rules(name, rules, pinned)
        for tool in rules.tools:
            if 0 < self._decider.retain < (tool.idempotent_for or 0) * 1e6:
                raise FailedPrecondition(
                    f"a repeat of {quoted(tool.name)} would get a new key once its conversation "
                    "is forgotten: retain conversations for at least its idempotentFor"
                )
        with self._registering:
            self.storage.check_open()
            known, live = self.toolsets.named(name), partial(is_live, self, name, policy)
            NewRules(known, policy, own, pinned, live).put_in_force()
            for warning in filter(None, (binding.warning for binding in known.bindings)):
                on_warning(warning)
        if self.receiver:
            known.set_receiver(self.receiver, True)
        return policy.revision

    def describe(self, toolset: str) -> Rules:
        return self._current(toolset)[1].rules

    def limits(self, toolset: str) -> list[CompiledLimit]:
        return list(self._current(toolset)[1].limits)

    def pages(self, scan: Scan) -> Iterator[list[ScanHit]]:
        """Every page of a scan. Requests go on between two of them."""
        while True:
            hits, token = self.scan(scan)
            yield hits
            if not token:
                return
            scan = replace(scan, token=token)

    def toolset_names(self) -> list[str]:
        with self.storage as storage:
            stored = storage.call(storage.store.toolset_names, ())
        known = [name for name, one in list(self.toolsets.by_name.items()) if one.policy]
        return sorted({*known, *stored})

    def fork(self, toolset: str, conversation: str, new_conversation: str) -> None:
        self.execute(self.execute(ReadForFork(toolset, conversation, new_conversation)))

    def deleted_at(self, toolset: str, conversation: str) -> int | None:
        """When it was last deleted, if that was in the last 30 days."""
        with self.storage as storage:
            name, now = toolset_name(toolset), self.time()
            # Tomorrow too, since its writer's clock may have been ahead.
            days = range(now - deletions.KEPT_FOR, now + 2 * deletions.DAY, deletions.DAY)
            pages = storage.pages([deletions.cursor(name, conversation, day) for day in days])
        when = max([int(page.facts or 0) for page in pages if isinstance(page, Page)], default=0)
        return when if now < when + deletions.KEPT_FOR else None

    def approvals(self, toolset: str, page_token: str = "") -> tuple[list[ApprovalRequest], str]:
        """A page of the open requests, the first to lapse first, and the next page's token."""
        name = self._current(toolset)[0].name
        with self.storage as storage:
            waiting, token = approvals.page(storage, name, page_token)
        if waiting and not self.has_operator:  # they were left through another sidecar
            raise FailedPrecondition(_NO_OPERATOR)
        return waiting, token

    def approval_ended(self, toolset: str, id: str) -> bool:
        """Whether that request was decided, has lapsed, or does not exist."""
        if not id:
            raise InvalidArgument("give the `approval` of a verdict")
        with self.storage as storage:
            return not approvals.status(storage, toolset_name(toolset), id).open

    def decide(self, toolset: str, id: str, approved: bool, by: str = "", note: str = "") -> None:
        if not self.has_operator:
            raise FailedPrecondition(_NO_OPERATOR)
        with self.storage as storage:
            status = approvals.status(storage, toolset_name(toolset), id)
        if not status.conversation:
            raise NotFound(f"there is no request {quoted(id)}: check its id, or it has lapsed")
        self.execute(Decide(toolset, status.conversation, id, approved, by, note))

    def pauses(self, toolset: str) -> list[Pause]:
        return self._current(toolset)[0].registry.paused

    def pause(self, toolset: str, name: str, by: str = "", note: str = "") -> None:
        """Once it returns, no engine on this store admits the tool, the group's or, for *, any."""
        known, policy = self._current(toolset)
        _check_pausable(policy.rules, name)
        tools = tuple(tool for tool, groups in policy.rules.groups_of().items() if name in groups)
        when = next((one.when for one in written_out(policy.rules).tools if one.name == name), "")
        known.amend(lambda now: now.with_pause(Pause(name, by, note, self.time(), tools, when)))

    def resume(self, toolset: str, name: str) -> None:
        known, policy = self._current(toolset)
        if name not in known.registry.pauses:
            _check_pausable(policy.rules, name)
        known.amend(lambda now: now.with_pause(Pause(name, "", "", self.time(), ended=True)))

    def take_events(
        self, toolset: str, receiver: str, done: Sequence[str] = (), most: int | None = None
    ) -> list[Event]:
        """Erases those that are done, and claims the next. They are queued from the first call."""
        self._current(toolset)[0].set_receiver(receiver, True)
        with self.storage as storage:
            queue = EventQueue(storage, toolset, receiver)
            queue.erase(done)
            return queue.take(most)

    def forget_receiver(self, toolset: str, receiver: str) -> None:
        self._current(toolset)[0].set_receiver(receiver, False)
        with self.storage as storage:
            EventQueue(storage, toolset, receiver).clear()

    def maintain(self) -> None:
        """Checks the store, raising if it is not sound, and does a bounded share of the upkeep."""
        with self.storage as storage:
            storage.call(storage.store.check, ())
            storage.fault = None
            self._upkeep.sweep()
            known = list(self.toolsets.by_name.values())  # so that an idle sidecar sees a resume
            self.toolsets.read([one.name for one in known if one.registry.paused], [])
        if isinstance(self.executor, MemoryExecutor):
            self.executor.expire(_EXPIRY_SHARE)
        self.executor.keep_up_counts()

    def close(self) -> None:
        with suppress(Unavailable), self.storage as storage:  # which it is, once it is closed
            with self.cache.lock:
                storage.closed = True
                self.toolsets.by_name.clear()
                self.cache.clear()
            storage.store.close()

    def _refuse_operators_rules(self, name: str, rules: Rules, pinned: bool) -> None:
        """Another sidecar may have registered some, and an agent must not replace those either."""
        tools = rules.tools
        with suppress(NotFound, DataLoss):
            tools += () if pinned else self.describe(name).tools
        for tool in tools:
            if tool.by_operator:
                raise FailedPrecondition(
                    f"{quoted(tool.name)} has by: operator, but {_NO_OPERATOR}"
                )

    def _current(self, toolset: str) -> tuple[Toolset, Policy]:
        """A toolset and its policy, as the store has them now."""
        name = toolset_name(toolset)
        with self.storage:
            if damaged := self.toolsets.read([name], [])[0]:
                raise damaged[name]
            policy = cast(Policy, self._decider.rules_of(name).policy)
            return self.toolsets.named(name), policy


def _check_pausable(rules: Rules, name: str) -> None:
    if name != "*" and not any(tool.name == name and not tool.event for tool in rules.tools):
        raise NotFound(f"the rules name no tool or group {quoted(name)}")


def open_engine(
    state: str | Path,
    accept_loss: bool = False,
    trust_server_settings: bool = False,
    **options: Any,
) -> Engine:
    """An engine on `state`: "memory", a file's path, or a server's URL. `options` are its own."""
    store = None
    if state != MEMORY:
        store = open_store(state, options.get("retain"), accept_loss, trust_server_settings)
    try:
        return Engine(store, **options)
    except BaseException:
        if store:
            store.close()
        raise
