"""The engine with a store behind it. Memory is then only a cache, and work goes in rounds."""

cimport cython
from libc.stdint cimport int64_t

from toollatch.core.compiled.policy cimport Policy
from toollatch.core.requests cimport Request, toolset_name
from toollatch.engine.directory cimport Resident
from toollatch.engine.engine cimport NEEDS_STORE, Engine, Toolset
from toollatch.engine.locks cimport StoreLock
from toollatch.engine.round cimport Round
from toollatch.engine.storage cimport Storage

from contextlib import contextmanager, suppress

from toollatch import bounds
from toollatch.engine import limit_ids
from toollatch.errors import LatchError
from toollatch.store.base import Change, Conflict, Kind, StoredToolset

cdef int64_t SWEEP_EVERY = 1_000_000  # microseconds


@cython.final
cdef class Journal(Storage):
    """One thread at a time uses its store, under `store_lock`."""

    cdef StoreLock store_lock
    cdef int64_t next_sweep

    def __init__(self, store, *, retain=None, memory_limit=None, clock=None):
        if memory_limit is None:
            memory_limit = bounds.DEFAULT_CACHE_BYTES
        Storage.__init__(self, store, retain=retain, memory_limit=memory_limit, clock=clock)
        self.store_lock = StoreLock(self.lock)

    def describe(self, toolset):
        cdef str name = toolset_name(toolset)
        with self.using_store():
            if damaged := self.read([name], [])[0]:
                raise damaged[name]
            return Engine.describe(self, name)

    def toolset_names(self):
        with self.using_store() as store:
            return sorted({*Engine.toolset_names(self), *self.call_store(store.toolset_names, ())})

    def scan(self, scan):
        with self.using_store() as store:
            return store.scan(scan)

    def with_counts(self, str toolset, ids, action, bint empty_if_damaged=False):
        answers = None if ids else []
        while answers is None:
            with self.using_store():
                round = Round(self, [])
                answers = round.run_on_counts(toolset, list(ids), action, empty_if_damaged)
        return answers

    def read_limit_ids(self, str name):
        with self.using_store():
            return self.stored_limit_ids(name)

    def write_limit_ids(self, str name, position, ids):
        change = Change(
            name, limit_ids.SUBJECT, position, None, True, ids.encode(), self.now(), Kind.COUNT
        )
        with self.using_store() as store:
            if not isinstance(self.call_store(store.commit, ([change], True))[0], Conflict):
                return True
        self.read_limit_ids(name)  # raises if it is damage, and no race, that is in the way
        return False

    def maintain(self):
        """Checks the store, raising if it is not sound, and removes some of what has expired."""
        with self.using_store() as store:
            self.call_store(store.check, ())
            self.fault = None
            self.sweep()
        self.keep_up_counts()

    def close(self):
        with self.store_lock:
            if not self.closed:
                Engine.close(self)
                self.store.close()

    @contextmanager
    def using_store(self):
        with self.store_lock:
            self.check_open()
            try:
                yield self.store
            finally:
                self.round_time = 0

    cdef int put_in_force(self, str name, Policy policy, bint pinned) except -1:
        if pinned:
            return Engine.put_in_force(self, name, policy, True)
        stored = StoredToolset(policy.revision, policy.rules.encode())
        with self.using_store() as store:
            try:
                self.call_store(store.save_toolset, (name, stored))
            except BaseException:  # it may have been saved, so the store must be asked again
                self.adopt(name, None)
                raise
            return self.adopt(name, policy)

    cdef object answer_from_memory(self, Request request):
        """Only a read, of a conversation that nobody else can have changed, needs no round."""
        if not request.reads_only or self.may_be_behind():
            return NEEDS_STORE
        cdef Toolset toolset = <Toolset>self.toolsets.get(request.toolset)
        if toolset is None or toolset.policy is None:
            return NEEDS_STORE
        cdef Resident resident = self.directory.find(toolset.name, request.conversation)
        if resident is None or resident.busy or self.expired(resident):
            return NEEDS_STORE
        try:
            return self.apply(request, toolset.policy, resident)
        finally:
            self.cache.count(resident)
            self.cache.trim_folds()

    cdef list run_round(self, list requests):
        with self.store_lock:
            self.check_open()
            answers = Round(self, requests).run()
            if self.retain and self.now() >= self.next_sweep:
                with suppress(LatchError):  # it has been counted, and these answers are good
                    self.sweep()
        return answers

    cdef int sweep(self) except -1:
        cdef int64_t now = self.now()
        cdef Toolset toolset
        cdef Resident resident
        if not self.retain:
            return 0
        keys = self.call_store(self.store.expired, (now - self.retain,))
        self.next_sweep = now if keys else now + SWEEP_EVERY
        with self.lock:
            for name, id in keys:
                toolset = self.toolsets.get(name)
                resident = None if toolset is None else self.directory.find(toolset.name, id)
                if resident is not None:
                    self.evict(resident)
        if keys:
            changes = [Change(name, id, None, None, True, b"", now) for name, id in keys]
            self.call_store(self.store.commit, (changes, False))
        return 0
