"""An engine's reads from its store. Every read also brings the rules and the time up to date."""

from toollatch.engine.engine cimport steady_clock

import os
from contextlib import suppress

import msgspec

from toollatch.engine.registry import Registry, damaged_registry
from toollatch.engine.rule_changes import declared_in, kept_up
from toollatch.errors import DataLoss, LatchError
from toollatch.rules import Rules
from toollatch.store.base import LIMITS_ID, Change, Conflict, Cursor, Kind, Page, StoredToolset
from toollatch.text import quoted

cdef long forks = 0  # in this process's line of descent


def count_fork():
    global forks
    forks += 1


os.register_at_fork(after_in_child=count_fork)


cdef class Storage(Engine):
    """The part of `Journal` that its rounds use. It owns the store."""

    def __init__(self, store, **settings):
        Engine.__init__(self, **settings)
        self.store, self.shared, self.forks = store, store.shared, forks
        self.started = 0 if self.shared or self.clock is not None else self.now()
        self.spare_buffers = []
        self.counts.stored = True

    cdef bint may_be_behind(self) noexcept:
        """Whether another process can have written what is cached here."""
        return self.shared or self.forks != forks

    cdef object call_store(self, method, tuple arguments):
        """Calls the store, and keeps note of its trouble."""
        try:
            return method(*arguments)
        except LatchError as error:
            self.store_errors += 1
            self.fault = str(error)
            raise

    cdef tuple read(self, object toolsets, list cursors):
        """Follows those toolsets' rules and registries. Gives damaged ones' errors, and pages."""
        cdef dict revisions = {}, damaged = {}
        cdef list watched = []
        cdef Toolset toolset
        for name in toolsets:
            toolset = self.toolsets.get(name)
            if toolset is None or toolset.policy is None:
                revisions[name] = None
                continue
            if self.shared and not toolset.own:
                revisions[name] = toolset.policy.revision
            if toolset.bindings and (self.shared or toolset.registry.frozen):
                watched.append(toolset)
        if watched:
            cursors = [registry_cursor(toolset) for toolset in watched] + cursors
        if not revisions and not cursors:
            return damaged, []
        changed, pages = self.call_store(self.store.read, (revisions, cursors))
        if self.shared:
            self.round_time = self.store.now
            self.booted = self.round_time - steady_clock()
        for name, stored in changed.items():
            try:
                self.adopt(name, self.stored_policy(name, stored))
            except DataLoss as error:
                self.adopt(name, None)
                damaged[name] = error
        for toolset in watched:
            page = pages.pop(0)
            is_current = type(page) is Page and page.position == toolset.registry_position
            if toolset.name not in changed and (toolset.registry.frozen or not is_current):
                try:
                    self.follow_registry(toolset, toolset.declared)
                except DataLoss as error:
                    damaged[toolset.name] = error
                with self.lock:
                    self.rebind(toolset)
        return damaged, pages

    cdef list read_whole(self, list cursors):
        """Their pages, however many reads that takes. It raises if one is damaged."""
        cdef list pages = self.read((), cursors)[1]
        for place, cursor in enumerate(cursors):
            while pages[place] is None:
                pages[place] = self.read((), [cursor])[1][0]
            if isinstance(pages[place], Exception):
                raise pages[place]
        return pages

    cdef int adopt(self, str name, Policy policy) except -1:
        """Takes on a toolset's stored rules, or None for none. Its own come first."""
        with self.lock:
            if policy is not None or name in self.toolsets:
                if not self.toolset(name).own:
                    self.install(self.toolset(name), policy)
        return 0

    cdef Policy stored_policy(self, str name, object stored):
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
            with self.lock:
                toolset = self.toolset(name)
            self.follow_registry(toolset, declared_in(policy.rules, policy.limits))
        return policy

    cdef int follow_registry(self, Toolset toolset, object declared) except -1:
        """Takes on the stored registry, once it has put back whatever that has lost."""
        declared = toolset.with_ids(declared)
        while True:
            position, stored = self.stored_registry(toolset.name)
            registry = kept_up(toolset.name, toolset.registry, stored, declared, self.now())
            if registry != stored:
                position = self.write_registry(toolset.name, position, registry)
            if position is not None:
                with self.lock:
                    toolset.registry, toolset.registry_position = registry, position
                return 0

    cdef tuple stored_registry(self, str name):
        """Gives it after its position."""
        try:
            [page] = self.read_whole([Cursor(name, LIMITS_ID, None, Kind.COUNT)])
        except DataLoss as error:
            if self.shared:  # a server's error names its own way out
                raise
            raise damaged_registry(name) from error
        registry = Registry.decode(name, page.facts)
        if not registry.time:  # format 2 noted no `maxRuns`, but registered rules can tell
            stored = self.call_store(self.store.read, ({name: None}, []))[0].get(name)
            if type(stored) is StoredToolset:
                with suppress(msgspec.DecodeError):
                    registry.note_run_limits(declared_in(Rules.decode(stored.rules), []).run_limits)
        return page.position, registry

    cdef object write_registry(self, str name, object position, object registry):
        """Gives its new position, or None if it is no longer at that one."""
        change = Change(
            name, LIMITS_ID, position, None, True, registry.encode(), self.now(), Kind.COUNT
        )
        change.watched = True
        if not self.shared and position is not None:  # such a store compares no positions
            if self.stored_registry(name)[0] != position:
                return None
        [position] = self.call_store(self.store.commit, ([change], True))
        if isinstance(position, Conflict):
            self.stored_registry(name)  # raises if it is damage, and no race, that is in the way
            return None
        return position


cdef object registry_cursor(Toolset toolset):
    return Cursor(toolset.name, LIMITS_ID, toolset.registry_position, Kind.COUNT)
