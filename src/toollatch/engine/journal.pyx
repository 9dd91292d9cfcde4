"""The engine with a store behind it. Memory is then only a cache.

Work goes in rounds, one at a time: read what the requests need, decide them all, commit their
facts together, and only then answer. A conversation in a round answers nothing outside it, so no
answer rests on a fact that is not stored. If its commit fails, its cached state is dropped.
"""

cimport cython
from libc.stdint cimport int64_t

from toollatch.core.buffer cimport Buffer
from toollatch.core.policy cimport Policy
from toollatch.core.requests cimport Request, toolset_name
from toollatch.engine.directory cimport Resident
from toollatch.engine.engine cimport NEEDS_STORE, Engine, Toolset
from toollatch.engine.locks cimport StoreLock

import os
from contextlib import suppress

import msgspec

from toollatch import bounds
from toollatch.core.requests import Delete
from toollatch.errors import DataLoss, LatchError
from toollatch.rules import Rules
from toollatch.store import base
from toollatch.text import quoted

cdef object Change = base.Change
cdef object Conflict = base.Conflict
cdef object Cursor = base.Cursor

cdef int64_t SWEEP_EVERY = 1_000_000  # microseconds
cdef Py_ssize_t HEAVY_BYTES = 32 << 10

cdef long forks = 0  # in this process's line of descent


def count_fork():
    global forks
    forks += 1


os.register_at_fork(after_in_child=count_fork)


@cython.final
cdef class Round:
    cdef list requests
    cdef list subjects  # each request's conversation
    cdef list residents  # the same, each once
    cdef dict toolsets
    cdef dict failures  # conversation -> the error, or `NEEDS_STORE`, that all its requests get

    def __cinit__(self, list requests):
        self.requests = requests
        self.subjects = []
        self.residents = []
        self.toolsets = {}
        self.failures = {}

    cdef Policy policy_of(self, Resident resident):
        return (<Toolset>self.toolsets[resident.toolset]).policy

    cdef int set_back(self, list residents, setback) except -1:
        for resident in residents:
            self.failures[resident] = setback
        return 0

    cdef int let_damaged_be_deleted(self) except -1:
        """Deleting needs no history, and is the only way out for one that cannot be read."""
        cdef Resident resident
        deleted = {r for r, asks in zip(self.subjects, self.requests) if type(asks) is Delete}
        kept = {r for r, asks in zip(self.subjects, self.requests) if type(asks) is not Delete}
        for resident in deleted - kept:
            if isinstance(self.failures.get(resident), DataLoss) and self.policy_of(resident):
                del self.failures[resident]
                resident.erase()
                resident.erased = resident.must_sync = resident.loaded = True
        return 0


@cython.final
cdef class Journal(Engine):
    cdef object store
    cdef StoreLock store_lock
    cdef long forks
    cdef bint shared
    cdef int64_t next_sweep

    def __init__(self, store, *, retain=None, memory_limit=None, clock=None):
        if memory_limit is None:
            memory_limit = bounds.DEFAULT_CACHE_BYTES
        Engine.__init__(self, retain=retain, memory_limit=memory_limit, clock=clock)
        self.store = store
        self.store_lock = StoreLock(self.lock)
        self.shared = store.shared
        self.forks = forks

    def register(self, toolset, rules, *, bint pinned=False):
        if pinned:
            return Engine.register(self, toolset, rules, pinned=True)
        cdef str name = toolset_name(toolset)
        cdef Policy policy = Policy(rules)
        stored = base.StoredToolset(policy.revision, rules.encode())
        with self.store_lock:
            self.check_open()
            self.check_replaceable(name)
            try:
                self.call_store(self.store.save_toolset, (name, stored))
            except BaseException:  # it may have been saved, so the store must be asked again
                self.adopt(name, None)
                raise
            self.adopt(name, policy)
        return policy.revision

    def describe(self, toolset):
        cdef str name = toolset_name(toolset)
        with self.store_lock:
            self.check_open()
            if damaged := self.read(self.revisions_to_check([name]), [])[0]:
                raise damaged[name]
            return Engine.describe(self, name)

    def maintain(self):
        """Checks the store, raising if it is not sound, and removes some of what has expired."""
        with self.store_lock:
            self.check_open()
            self.call_store(self.store.check, ())
            self.fault = None
            self.sweep()

    def close(self):
        with self.store_lock:
            if not self.closed:
                Engine.close(self)
                self.store.close()

    cdef bint may_be_behind(self) noexcept:
        """Whether another process can have written what is cached here."""
        return self.shared or self.forks != forks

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
        cdef Round round = Round(requests)
        cdef list answers
        with self.store_lock:
            self.check_open()
            try:
                self.gather(round)
                self.catch_up(round)
                answers = self.decide(round)
                self.commit(round)
            except BaseException as error:
                round.set_back(round.residents, error)
                raise
            finally:
                self.release(round)
            if self.retain and self.now() >= self.next_sweep:
                with suppress(LatchError):  # it has been counted, and these answers are good
                    self.sweep()
        if round.failures:
            return [round.failures.get(*pair) for pair in zip(round.subjects, answers)]
        return answers

    cdef int gather(self, Round round) except -1:
        cdef Request request
        cdef Toolset toolset
        cdef Resident resident
        self.prefetch(round.requests)
        with self.lock:
            for request in round.requests:
                toolset = round.toolsets[request.toolset] = self.toolset(request.toolset)
                resident = self.directory.find(toolset.name, request.conversation)
                if resident is None:
                    resident = self.directory.add(toolset.name, request.conversation)
                if not resident.busy:
                    resident.busy = True
                    round.residents.append(resident)
                round.subjects.append(resident)
        return 0

    cdef int catch_up(self, Round round) except -1:
        cdef Resident resident
        cdef list behind = round.residents
        if not self.may_be_behind():
            behind = [resident for resident in behind if not resident.loaded]
        behind = self.load_all(round, behind)
        if self.shared and behind:
            # Folding a long history takes long enough to lose a race in, so it is done between
            # two reads rather than between a read and a commit.
            with self.lock:
                for resident in behind:
                    resident.prepare(round.policy_of(resident), self.now())
            self.load_all(round, behind)
        if round.failures and not self.shared:
            with self.lock:
                round.let_damaged_be_deleted()
        return 0

    cdef list load_all(self, Round round, list residents):
        """Brings them and the round's toolsets up to date. Gives those that had much to load."""
        cdef Resident resident
        cdef list heavy = []
        cursors = [
            Cursor(resident.toolset, resident.id, resident.position) for resident in residents
        ]
        try:
            damaged, pages = self.read(self.revisions_to_check(round.toolsets), cursors)
        except LatchError as error:
            round.set_back(round.residents, error)
            return heavy
        with self.lock:
            for resident, page in zip(residents, pages):
                if page is None or isinstance(page, Exception):
                    round.failures[resident] = page or NEEDS_STORE
                    continue
                try:
                    load(resident, page)
                except DataLoss as error:
                    round.failures[resident] = error
                    continue
                if len(page.facts) > HEAVY_BYTES and round.policy_of(resident) is not None:
                    heavy.append(resident)
        for name, error in damaged.items():
            round.set_back([r for r in round.residents if (<Resident>r).toolset == name], error)
        return heavy

    cdef dict revisions_to_check(self, names):
        """Of these toolsets, those that the store may know better, each with our revision."""
        cdef dict revisions = {}
        cdef Toolset toolset
        for name in names:
            toolset = self.toolsets.get(name)
            if toolset is None or toolset.policy is None:
                revisions[name] = None
            elif self.shared and not toolset.pinned:
                revisions[name] = toolset.policy.revision
        return revisions

    cdef tuple read(self, dict revisions, list cursors):
        """Adopts the toolsets that have changed. Gives the errors of damaged ones, and pages."""
        cdef dict damaged = {}
        if not revisions and not cursors:
            return damaged, []
        changed, pages = self.call_store(self.store.read, (revisions, cursors))
        for name, stored in changed.items():
            try:
                self.adopt(name, stored_policy(name, stored))
            except DataLoss as error:
                self.adopt(name, None)
                damaged[name] = error
        return damaged, pages

    cdef int adopt(self, str name, Policy policy) except -1:
        """Takes on a toolset's stored rules, or None for none. Those of a file come first."""
        with self.lock:
            if (policy is not None or name in self.toolsets) and not self.toolset(name).pinned:
                self.install(self.toolset(name), policy)
        return 0

    cdef list decide(self, Round round):
        cdef list answers = []
        cdef Request request
        cdef Resident resident
        with self.lock:
            for request, resident in zip(round.requests, round.subjects):
                if round.failures and resident in round.failures:
                    answers.append(None)
                    continue
                if resident.timeline.unsaved is None:
                    resident.timeline.unsaved = Buffer.__new__(Buffer)
                try:
                    policy = self.known_toolset(request.toolset).policy
                    answers.append(self.apply(request, policy, resident))
                except LatchError as error:
                    answers.append(error)
        return answers

    cdef int commit(self, Round round) except -1:
        cdef list changed = [], changes = []
        cdef bint sync = False
        cdef Resident resident
        cdef Toolset toolset
        cdef Buffer unsaved
        for resident in round.residents:
            unsaved = resident.timeline.unsaved
            if unsaved is not None and (unsaved.length or resident.erased):
                toolset = round.toolsets[resident.toolset]
                sync |= resident.must_sync
                changed.append(resident)
                changes.append(Change(
                    resident.toolset,
                    resident.id,
                    resident.position,
                    None if toolset.pinned else toolset.policy.revision,
                    resident.erased,
                    unsaved.take(),
                    resident.timeline.written,
                ))
        if not changes:
            return 0
        try:
            positions = self.call_store(self.store.commit, (changes, sync))
        except LatchError as error:
            return round.set_back(changed, error)
        for resident, position in zip(changed, positions):
            resident.position = position
            if isinstance(position, Conflict):
                round.failures[resident] = NEEDS_STORE
        return 0

    cdef int release(self, Round round) except -1:
        cdef Resident resident
        cdef Toolset toolset
        with self.lock:
            for resident in round.residents:
                policy = round.policy_of(resident)
                if resident.fold is not None and resident.fold.policy is not policy:
                    resident.drop_fold()  # a file's rules changed before the cache knew of it
                gone = policy is None or resident.erased and resident.position is None
                resident.busy = resident.erased = resident.must_sync = False
                resident.timeline.unsaved = None
                if gone or round.failures and resident in round.failures:
                    self.evict(resident)
                else:
                    self.cache.count(resident)
            for toolset in round.toolsets.values():
                if toolset.policy is None and not toolset.ever_known:
                    del self.toolsets[toolset.name]
            while self.cache.used > self.cache.limit:
                self.evict(self.cache.everyone.coldest())
            self.cache.trim_folds()
        return 0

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

    cdef object call_store(self, method, tuple arguments):
        """Calls the store, and keeps note of its trouble."""
        try:
            return method(*arguments)
        except LatchError as error:
            self.store_errors += 1
            self.fault = str(error)
            raise


cdef Policy stored_policy(str name, stored):
    if stored is None:
        return None
    if isinstance(stored, Exception):
        raise stored
    try:
        # The revision is the one stored, which another version might not arrive at.
        return Policy(Rules.decode(stored.rules), stored.revision)
    except (msgspec.DecodeError, KeyError):
        raise DataLoss(
            f"the stored rules of toolset {quoted(name)} are damaged: register them again"
        ) from None


cdef int load(Resident resident, page) except -1:
    if page.whole or page.position is None:
        resident.erase()
        resident.erased = resident.must_sync = False
    resident.replay(page.facts)
    resident.position = page.position
    resident.loaded = True
    return 0
