"""An engine's reads from its store. Every read also brings the rules and the time up to date."""

from toollatch.engine.engine cimport Toolset, steady_clock

import os

import msgspec

from toollatch.engine import limit_ids
from toollatch.errors import DataLoss, LatchError
from toollatch.rules import Rules
from toollatch.store.base import Cursor, Kind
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
        """Adopts those toolsets if they have changed. Gives the damaged ones' errors, and pages."""
        cdef dict revisions = {}, damaged = {}
        cdef Toolset toolset
        for name in toolsets:
            toolset = self.toolsets.get(name)
            if toolset is None or toolset.policy is None:
                revisions[name] = None
            elif self.shared and not toolset.pinned:
                revisions[name] = toolset.policy.revision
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
        return damaged, pages

    cdef int adopt(self, str name, Policy policy) except -1:
        """Takes on a toolset's stored rules, or None for none. Those of a file come first."""
        with self.lock:
            if policy is not None or name in self.toolsets:
                if not self.toolset(name).pinned:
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
            self.stored_limit_ids(name)[1].name(name, policy.limits)
        return policy

    cdef tuple stored_limit_ids(self, str name):
        cursor = Cursor(name, limit_ids.SUBJECT, None, Kind.COUNT)
        while (page := self.read((), [cursor])[1][0]) is None:
            pass
        if isinstance(page, DataLoss) and not self.shared:  # a server's error names its own way out
            raise limit_ids.damaged(name) from page
        if isinstance(page, Exception):
            raise page
        return page.position, limit_ids.LimitIds.decode(name, page.facts)
