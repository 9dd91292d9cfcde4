"""The engine with a store behind it. Memory is then only a cache, and work goes in rounds."""

cimport cython
from libc.stdint cimport UINT32_MAX, int64_t

from toollatch.core.compiled.policy cimport Policy
from toollatch.core.folding.conversation cimport ConversationState
from toollatch.core.requests cimport Request, toolset_name
from toollatch.engine.directory cimport Resident
from toollatch.engine.engine cimport NEEDS_STORE, Engine, Toolset
from toollatch.engine.locks cimport StoreLock
from toollatch.engine.round cimport Round
from toollatch.engine.storage cimport Storage

from contextlib import contextmanager, suppress

from toollatch import bounds
from toollatch.core.operations.inspection import Inspect
from toollatch.engine.registering import Source
from toollatch.errors import LatchError
from toollatch.store import deletions
from toollatch.store.base import LIMITS_ID, Change, Cursor, Kind, Order, Page, Scan, StoredToolset

cdef int64_t SWEEP_EVERY = 1_000_000  # microseconds
cdef Py_ssize_t MOST_EXPIRING = 128  # deletions in one commit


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
            heads, token = store.scan(scan)
        if scan.kind == Kind.COUNT:
            heads = [head for head in heads if head.id != LIMITS_ID]
        return heads, token

    def with_counts(self, str toolset, ids, action, bint empty_if_damaged=False):
        answers = None if ids else []
        while answers is None:
            with self.using_store():
                round = Round(self, [])
                answers = round.run_on_counts(toolset, list(ids), action, empty_if_damaged)
        return answers

    def whole_records(self, str toolset, ids, Policy policy):
        cdef ConversationState conversation
        cdef list records = []
        with self.using_store():
            pages = self.read_whole([Cursor(toolset, id, None) for id in ids])
        for id, page in zip(ids, pages):
            conversation = ConversationState()
            conversation.replay(page.facts)
            request = Inspect(toolset, id, 0, UINT32_MAX)
            with self.lock:
                records.append(self.apply(request, policy, conversation))
        return records

    def deleted_at(self, toolset, conversation):
        cdef str name = toolset_name(toolset)
        with self.using_store():
            now = self.now()
            # Tomorrow too, since its writer's clock may have been ahead.
            days = range(now - deletions.KEPT_FOR, now + 2 * deletions.DAY, deletions.DAY)
            pages = self.read((), [deletions.cursor(name, conversation, day) for day in days])[1]
        when = max([int(page.facts or 0) for page in pages if type(page) is Page], default=0)
        return when if now < when + deletions.KEPT_FOR else None

    def read_registry(self, str name):
        with self.using_store():
            position, stored = self.stored_registry(name)
        return position, stored, Engine.read_registry(self, name)[2]

    def put_in_force(self, str name, position, registry, bint changed, Policy policy, source):
        with self.using_store() as store:
            if changed and (position := self.write_registry(name, position, registry)) is None:
                return False
            if policy is not None and source is not Source.FILE:
                stored = StoredToolset(policy.revision, policy.rules.encode())
                try:
                    self.call_store(store.save_toolset, (name, stored))
                except BaseException:  # it may have been saved, so the store must be asked again
                    self.adopt(name, None)
                    Engine.put_in_force(self, name, position, registry, changed, None, source)
                    raise
            return Engine.put_in_force(self, name, position, registry, changed, policy, source)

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
            if self.now() >= self.next_sweep:
                with suppress(LatchError):  # it has been counted, and these answers are good
                    self.sweep()
        return answers

    cdef int sweep(self) except -1:
        cdef int64_t now = self.now()
        cdef Toolset toolset
        self.next_sweep = now + SWEEP_EVERY
        if self.retain and self.expire_conversations(now):
            self.next_sweep = now
        for toolset in list(self.toolsets.values()):
            if toolset.next_expiry <= now:
                toolset.next_expiry = now + deletions.DAY  # in case it fails
                toolset.next_expiry = self.expire_deletions(toolset.name, now)
                self.next_sweep = min(self.next_sweep, toolset.next_expiry)
                break
        return 0

    cdef bint expire_conversations(self, int64_t now) except -1:
        """Whether there were any."""
        cdef Toolset toolset
        cdef Resident resident
        keys = self.call_store(self.store.expired, (now - self.retain,))
        with self.lock:
            for name, id in keys:
                toolset = self.toolsets.get(name)
                resident = None if toolset is None else self.directory.find(toolset.name, id)
                if resident is not None:
                    self.evict(resident)
        if keys:
            changes = [Change(name, id, None, None, True, b"", now) for name, id in keys]
            self.call_store(self.store.commit, (changes, False))
        return len(keys) > 0

    cdef int64_t expire_deletions(self, str name, int64_t now) except? -1:
        """Removes some of those that are old enough, and gives the time to look again."""
        heads = self.store.scan(Scan(name, Order.ID, MOST_EXPIRING, kind=Kind.DELETION))[0]
        old = [head.id for head in heads if deletions.removable_from(head) <= now]
        if not old:
            return deletions.removable_from(heads[0]) if heads else now + deletions.KEPT_FOR
        pages = self.read((), [Cursor(name, id, None, Kind.DELETION) for id in old])[1]
        positions = [page.position if type(page) is Page else None for page in pages]
        changes = [
            Change(name, id, position, None, True, b"", now, Kind.DELETION)
            for id, position in zip(old, positions)
        ]
        self.call_store(self.store.commit, (changes, False))
        return now + 1
