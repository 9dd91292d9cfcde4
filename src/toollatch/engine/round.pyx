"""One round: read what the requests need, decide them all, commit, and only then answer.

A conversation in a round answers nothing outside it, so no answer rests on a fact that is not
stored. The toolset counts, and every conversation that used one, are committed together or not at
all. What fails to commit is dropped from the cache.
"""

cimport cython
from libc.stdint cimport int64_t

from toollatch.core.history.timeline cimport Timeline
from toollatch.core.native.buffer cimport Buffer
from toollatch.core.requests cimport Request
from toollatch.engine.counts cimport CachedCount, CountCache
from toollatch.engine.engine cimport NEEDS_STORE, Toolset, steady_clock
from toollatch.engine.storage cimport registry_cursor

from toollatch.core.counts.count import CountsNotLoaded
from toollatch.core.requests import Delete
from toollatch.errors import DataLoss, LatchError
from toollatch.store import base, deletions

cdef object Change = base.Change
cdef object Conflict = base.Conflict
cdef object Cursor = base.Cursor
cdef object CONVERSATION = base.Kind.CONVERSATION
cdef object COUNT = base.Kind.COUNT

cdef Py_ssize_t HEAVY_BYTES = 32 << 10
cdef Py_ssize_t MOST_SPARE = 1024  # buffers kept for later rounds
cdef size_t SPARE_BYTES = 2 << 10  # the largest of them


@cython.final
cdef class Round:
    """It lives while its engine holds the store's lock, and takes the state's lock as it goes."""

    def __cinit__(self, Storage engine, list requests):
        self.engine, self.requests = engine, requests
        self.subjects, self.residents, self.toolsets, self.failures = [], [], {}, {}
        self.engine.counts.may_be_behind = engine.may_be_behind()

    cdef list run(self):
        cdef list answers = []
        try:
            self.gather()
            self.catch_up()
            while self.decide(answers) < len(self.requests):
                self.load_counts()
            self.commit()
        except BaseException as error:
            self.fail(self.residents, error)
            self.count_failure = error
            raise
        finally:
            self.release()
        if self.failures:
            return [self.failures.get(*pair) for pair in zip(self.subjects, answers)]
        return answers

    cdef list run_on_counts(self, str toolset, list ids, object action, bint empty_if_damaged):
        """A round with no requests. Gives None if it lost a race."""
        cdef CountCache counts = self.engine.counts
        cdef CachedCount count
        try:
            with self.engine.lock:
                for id in ids:
                    counts.find(toolset, id)
            self.load_counts()
            with self.engine.lock:
                for count in counts.busy:
                    if empty_if_damaged and isinstance(count.error, DataLoss):
                        if not self.engine.shared:
                            count.erase()
                            count.error, count.current = None, True
                counts.reading = self.engine.now()
                answers = [action(counts.find(toolset, id)) for id in ids]
            self.commit()
        except BaseException as error:
            self.count_failure = error
            raise
        finally:
            self.release()
        if isinstance(self.count_failure, Exception):
            raise self.count_failure
        return answers if self.count_failure is None else None

    cdef int gather(self) except -1:
        cdef Storage engine = self.engine
        cdef Request request
        cdef Toolset toolset
        cdef Resident resident
        engine.prefetch(self.requests)
        with engine.lock:
            for request in self.requests:
                toolset = self.toolsets[request.toolset] = engine.toolset(request.toolset)
                resident = engine.directory.find(toolset.name, request.conversation)
                if resident is None:
                    resident = engine.directory.add(toolset.name, request.conversation)
                    resident.passing = True
                resident.passing &= request.passing
                if not resident.busy:
                    resident.busy = True
                    self.residents.append(resident)
                self.subjects.append(resident)
        return 0

    cdef int catch_up(self) except -1:
        cdef Resident resident
        cdef list behind = self.residents
        if not self.engine.may_be_behind():
            behind = [resident for resident in behind if not resident.loaded]
        behind = self.load_all(behind)
        if self.engine.shared and behind:
            # Folding a long history takes long enough to lose a race in, so it is done between
            # two reads rather than between a read and a commit.
            with self.engine.lock:
                for resident in behind:
                    resident.prepare(self.policy_of(resident), self.engine.now())
            self.load_all(behind)
        if self.failures and not self.engine.shared:
            with self.engine.lock:
                self.let_damaged_be_deleted()
        return 0

    cdef list load_all(self, list residents):
        """Brings them and the round's toolsets up to date. Gives those that had much to load."""
        cdef Resident resident
        cdef list heavy = []
        cursors = [
            Cursor(resident.toolset, resident.id, resident.position) for resident in residents
        ]
        try:
            damaged, pages = self.engine.read(self.toolsets, cursors)
        except LatchError as error:
            self.fail(self.residents, error)
            return heavy
        if not (pages or damaged):
            return heavy
        with self.engine.lock:
            for resident, page in zip(residents, pages):
                if page is None or isinstance(page, Exception):
                    self.failures[resident] = page or NEEDS_STORE
                    continue
                try:
                    load(resident, page)
                except DataLoss as error:
                    self.failures[resident] = error
                    continue
                if self.engine.started and resident.clock.reading > self.engine.now():
                    # A clock that was ahead wrote it, before this engine started.
                    resident.clock.reading = self.engine.started
                if len(page.facts) > HEAVY_BYTES and self.policy_of(resident) is not None:
                    heavy.append(resident)
        for name, error in damaged.items():
            self.fail([r for r in self.residents if (<Resident>r).toolset == name], error)
        return heavy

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

    cdef int load_counts(self) except -1:
        """Each that is missing ends up current, or with an error."""
        cdef CountCache counts = self.engine.counts
        cdef CachedCount count
        while counts.missing:
            missing, counts.missing = counts.missing, []
            cursors = [Cursor(count.toolset, count.id, count.position, COUNT) for count in missing]
            try:
                pages = self.engine.read((), cursors)[1]
            except LatchError as error:
                pages = [error] * len(cursors)
            for count, page in zip(missing, pages):
                if page is None:
                    counts.missing.append(count)
                elif isinstance(page, Exception):
                    count.error = page
                else:
                    load_count(count, page)
        return 0

    cdef int decide(self, list answers) except -1:
        """Goes on until a request needs a count from the store. Gives how many are decided."""
        cdef Storage engine = self.engine
        cdef Timeline timeline
        cdef int64_t turn_ends = engine.turn_ends()
        cdef list spare = self.engine.spare_buffers
        cdef Py_ssize_t place
        cdef Request request
        cdef Resident resident
        with engine.lock:
            for place in range(len(answers), len(self.requests)):
                request, resident = self.requests[place], self.subjects[place]
                if self.failures and resident in self.failures:
                    answers.append(None)
                    continue
                if turn_ends and place and steady_clock() > turn_ends:
                    answers += [NEEDS_STORE] * (len(self.requests) - place)
                    break
                if resident.timeline.unsaved is None:
                    resident.timeline.unsaved = spare.pop() if spare else Buffer.__new__(Buffer)
                engine.counts.touched = False
                try:
                    policy = engine.known_toolset(request.toolset).policy
                    answers.append(engine.apply(request, policy, resident))
                except LatchError as error:
                    answers.append(error)
                except CountsNotLoaded:
                    if not self.planned:
                        self.plan(place + 1)
                    break
                timeline = resident.timeline
                if timeline.fact_count and timeline.next_stamp.offset > timeline.stamp.offset:
                    timeline.restamp()  # or its time would stand still again after each restart
                if engine.counts.touched:
                    self.counting = self.counting or set()
                    self.counting.add(resident)
        return len(answers)

    cdef int plan(self, Py_ssize_t first) except -1:
        """Has the later requests ask for their counts too, so that one read brings them all."""
        cdef Request request
        cdef Resident resident
        cdef Policy policy
        cdef int64_t turn_ends = self.engine.turn_ends()
        for request, resident in zip(self.requests[first:], self.subjects[first:]):
            if steady_clock() > turn_ends:
                break
            policy = self.policy_of(resident)
            if request.reads_only or policy is None:
                continue
            if policy.shares_counts and resident not in self.failures:
                resident.prepare(policy, self.engine.now())
                try:
                    request.plan(resident, self.engine.arguments)
                except (CountsNotLoaded, LatchError):
                    pass
        self.planned = True
        return 0

    cdef int commit(self) except -1:
        cdef list changed = [], counts = [], changes = [], erased = [], conditions = []
        cdef Toolset toolset
        cdef bint sync = not self.requests
        cdef Resident resident
        cdef CachedCount count
        cdef Timeline timeline
        for count in self.engine.counts.busy:
            if count.current and (count.unsaved or count.rewritten):
                counts.append(count)
                changes.append(Change(
                    count.toolset,
                    count.id,
                    count.position,
                    self.revision_of(count.toolset),
                    count.rewritten,
                    count.encode_unsaved(),
                    count.clock.reading,
                    COUNT,
                    0,
                    True,
                ))
        for resident in self.residents:
            timeline = resident.timeline
            if timeline.unsaved is not None and (timeline.unsaved.length or resident.erased):
                sync |= resident.must_sync
                changed.append(resident)
                if resident.erased:
                    erased.append(resident)
                changes.append(Change(
                    resident.toolset,
                    resident.id,
                    resident.position,
                    self.revision_of(resident.toolset),
                    resident.erased,
                    timeline.unsaved.take(),
                    timeline.written - timeline.stamp.offset,
                    CONVERSATION,
                    timeline.open_since(),
                    len(counts) > 0 and resident in self.counting,
                ))
        if not changes:
            return 0
        if self.engine.shared:
            for toolset in self.toolsets.values():
                if toolset.bindings:
                    conditions.append(registry_cursor(toolset))
        try:
            if erased:
                changes += self.deletions_among(erased)
            arguments = changes, sync, conditions
            positions = self.engine.call_store(self.engine.store.commit, arguments)
        except LatchError as error:
            self.count_failure = error
            self.fail(changed, error)
        else:
            if counts and isinstance(positions[0], Conflict):
                self.count_failure = NEEDS_STORE
            else:
                for count, position in zip(counts, positions):
                    count.position = position
            for resident, position in zip(changed, positions[len(counts):]):
                resident.position = position
                if isinstance(position, Conflict):
                    self.failures[resident] = NEEDS_STORE
        if counts and self.count_failure is not None:
            self.fail(self.counting or (), self.count_failure)
        return 0

    cdef list deletions_among(self, list erased):
        """The changes that note which of them were deleted, rather than having expired."""
        cdef Resident resident
        cdef int64_t now = self.engine.now()
        deleted = {r for r, asks in zip(self.subjects, self.requests) if type(asks) is Delete}
        cursors = [
            deletions.cursor(resident.toolset, resident.id, now)
            for resident in erased
            if resident in deleted
        ]
        if self.engine.shared:  # one may have been deleted earlier today
            for cursor, page in zip(cursors, self.engine.read((), cursors)[1]):
                cursor.position = page.position if type(page) is base.Page else None
        return [deletions.change(cursor, now) for cursor in cursors]

    cdef int release(self) except -1:
        cdef Storage engine = self.engine
        cdef Resident resident
        cdef CachedCount count
        cdef Toolset toolset
        cdef Buffer unsaved
        with engine.lock:
            engine.round_time = 0
            for resident in self.residents:
                policy = self.policy_of(resident)
                if resident.fold is not None and resident.fold.policy is not policy:
                    resident.drop_fold()  # a file's rules changed before the cache knew of it
                gone = policy is None or resident.erased and not resident.timeline.fact_count
                resident.busy = resident.erased = resident.must_sync = False
                unsaved, resident.timeline.unsaved = resident.timeline.unsaved, None
                if unsaved is not None and unsaved.capacity <= SPARE_BYTES:
                    if len(engine.spare_buffers) < MOST_SPARE:
                        unsaved.clear()
                        engine.spare_buffers.append(unsaved)
                if gone or resident.passing or self.failures and resident in self.failures:
                    engine.evict(resident)
                else:
                    engine.cache.count(resident)
            if engine.counts.busy:
                for count in engine.counts.busy:
                    if self.count_failure is not None:  # a busy count loses many races
                        count.current &= self.count_failure is NEEDS_STORE and count.roll_back()
                    count.unsaved, count.undo, count.rewritten = None, None, False
                engine.counts.release()
            for toolset in self.toolsets.values():
                if toolset.policy is None and not toolset.ever_known:
                    del engine.toolsets[toolset.name]
            while engine.cache.room.used > engine.cache.room.limit:
                if 4 * engine.counts.used > engine.cache.room.limit:
                    engine.counts.evict(next(iter(engine.counts.by_id.values())))
                else:
                    engine.evict(engine.cache.everyone.coldest())
            engine.cache.trim_folds()
        return 0

    cdef Policy policy_of(self, Resident resident):
        return (<Toolset>self.toolsets[resident.toolset]).policy

    cdef object revision_of(self, str name):
        """Of the registered rules that decided, which must still be in force at the commit."""
        cdef Toolset toolset = self.toolsets.get(name)
        return None if toolset is None or toolset.own else toolset.policy.revision

    cdef int fail(self, object residents, object failure) except -1:
        for resident in residents:
            self.failures[resident] = failure
        return 0


cdef int load(Resident resident, page) except -1:
    if page.whole or page.position is None:
        resident.erase()
        resident.erased = resident.must_sync = False
    resident.replay(page.facts)
    resident.position = page.position
    resident.loaded = True
    return 0


cdef int load_count(CachedCount count, page) except -1:
    if page.whole or page.position is None:
        count.erase()
    try:
        count.replay(page.facts)
    except DataLoss as error:
        count.error = error
    else:
        count.position, count.current, count.rewritten = page.position, True, False
    return 0
