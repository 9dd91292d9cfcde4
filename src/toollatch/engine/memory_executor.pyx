"""With no store, the cache is all that there is, and every request is answered at once."""

cdef int64_t COUNT_PURGE_EVERY = 1_000_000  # microseconds, while memory is full


@cython.final
cdef class MemoryExecutor(Executor):
    cdef dict later_pages  # of scans
    cdef list unsaved  # the changes for items and deletions, in the order of their requests
    cdef int64_t next_count_purge

    def __init__(self, Decider decider, upkeep, toolsets):
        Executor.__init__(self, decider, upkeep, toolsets)
        self.later_pages, self.unsaved = {}, []

    def scan(self, scan):
        if scan.kind == Kind.ITEM:
            return Executor.scan(self, scan)
        return scan_memory((<Decider>self.decider).cache, self.later_pages, scan)

    def expire(self, Py_ssize_t most):
        """Looks at that many conversations, and forgets those that have been idle for too long."""
        cdef Decider decider = <Decider>self.decider
        with decider.cache.lock:
            expire_some(decider, most)

    cdef object try_now(self, Request request):
        cdef Decider decider = <Decider>self.decider
        cdef bint deleted
        decider.cache.lock.acquire()
        try:
            rules = decider.rules_for(request)
            conversation = self.conversation_for(request, rules)
            deleted = request.deletes and not conversation.is_empty()
            try:
                answer = decider.decide(request, rules, conversation)
            finally:
                if conversation is not rules.blank:
                    keep_unless_empty(decider.cache, conversation)
                if decider.counts.held:
                    release_counts(decider.counts)
                if decider.counts.items:
                    self.unsaved += self.toolsets.changes_for(decider.counts.take_items())
            if deleted:
                self.later_pages.clear()  # which may hold its id
                gone = request.toolset, request.conversation
                self.unsaved.append(deletions.change(*gone, decider.time.now()))
        finally:
            decider.cache.lock.release()
            if self.unsaved:
                self.save()
        return answer

    cdef list run_round(self, list requests):
        cdef list answers = []
        cdef int64_t turn_ends = (<Decider>self.decider).turn_ends()
        self.prefetch(requests)
        for request in requests:
            if answers and turn_is_over(turn_ends):
                return answers + [UNANSWERED] * (len(requests) - len(answers))
            try:
                answers.append(self.try_now(request))
            except LatchError as error:
                answers.append(error)
        return answers

    cdef int save(self) except -1:
        cdef Decider decider = <Decider>self.decider
        with decider.storage:
            changes, self.unsaved = self.unsaved, []
            decider.storage.commit(changes, False)
            if decider.time.now() >= self.upkeep.next_sweep:
                self.upkeep.sweep()

    cdef inline Subject conversation_for(self, Request request, RulesInForce rules):
        cdef Decider decider = <Decider>self.decider
        cdef Cache cache = decider.cache
        if request.creates and cache.used >= cache.limit:
            self.purge_empty_counts()
        conversation = cache.directory.find(CONVERSATION, rules.name, request.conversation)
        if conversation is not None or not request.creates:
            return rules.blank if conversation is None else conversation
        expire_some(decider, 2)  # faster than they are made
        cache.check_room()
        return cache.directory.add(CONVERSATION, rules.name, request.conversation)

    cdef int purge_empty_counts(self) except -1:
        cdef Decider decider = <Decider>self.decider
        cdef int64_t now = decider.time.now()
        cdef Subject subject
        if decider.cache.counts and now >= self.next_count_purge:
            self.next_count_purge = now + COUNT_PURGE_EVERY
            for subject in decider.cache.everyone.members[:]:
                if subject.kind == COUNT:
                    limit = decider.toolsets[subject.toolset].policy.limit_of(subject.id)
                    tick(&subject.clock, now)
                    if limit is not None and not subject.use(limit):
                        decider.cache.evict(subject)


cdef inline int keep_unless_empty(Cache cache, Subject subject) except -1:
    if not subject.touched:
        return cache.note_use(subject)
    subject.erased = False
    return cache.evict(subject) if subject.is_empty() else cache.note_use(subject)


cdef int release_counts(CountSource counts) except -1:
    cdef Subject count
    for count in counts.held:
        count.held = False
        keep_unless_empty(counts.cache, count)
    counts.forget_held()


cdef int expire_some(Decider decider, Py_ssize_t most) except -1:
    cdef Ring everyone = decider.cache.everyone
    for _ in range(min(most, 2 * len(everyone.members)) if decider.retain else 0):
        if not everyone.members:
            break
        subject = everyone.next()
        if subject.kind == CONVERSATION and decider.has_expired(subject):
            decider.cache.evict(subject)
