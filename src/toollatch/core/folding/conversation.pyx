"""One conversation in memory: its timeline, and a fold that every new fact is passed on to."""

cdef enum:  # the sizes of their objects, roughly
    CONVERSATION_BYTES = 450  # with its timeline and its entry in a cache, but without their arrays


@cython.final
@cython.no_gc
cdef class ConversationState(Subject):
    """Owns its timeline and its fold."""

    # A repeated Query reads only these and the clock, and so follows no pointer into cold memory.
    cdef LiveListing listing  # the last answer, or None
    cdef str listing_context  # the context that it is for; None if any will do
    cdef int64_t listing_until

    cdef Timeline timeline
    cdef Fold fold  # None until it is needed, and whenever it has been dropped
    cdef tuple unannounced  # the runs that this request has left unknown; None for none

    def __cinit__(self):
        self.timeline = Timeline.__new__(Timeline)

    cdef bint lists_for(self, str context, object policy) noexcept:
        """Whether the last listing holds, time aside."""
        if self.listing is None or not self.listing.shared:
            return False
        if self.listing.catalog is not (<Policy>policy).catalog:
            return False
        return self.listing_context is None or self.listing_context == context

    cdef int prepare(self, Policy policy, int64_t reading) except -1:
        """Comes before each request, except a Query that the last listing answers."""
        if self.timeline.fact_count:
            self.clock.now = max(tick(&self.clock, reading), self.timeline.now)
        else:
            self.clock = Clock(reading, reading)
        self.timeline.now = self.clock.now
        self.timeline.next_stamp = Stamp(policy.revision_number, self.clock.now - reading)
        self.listing = None
        self.touched = True
        if self.fold is None or self.fold.policy is not policy:
            self.fold = Fold.__new__(Fold, policy, self.timeline)

    cdef int start(
        self, tuple tools, str name, ArgumentList arguments, uint64_t request, int flags
    ) except -1:
        cdef int number = self.timeline.start(name, arguments, request, flags, new_tag())
        self.fold.started(tools, number)
        return number

    cdef int end(self, uint32_t number, int outcome) except -1:
        cdef bint late = self.timeline.end(number, outcome)
        self.fold.ended(self.fold.tools_of(number), number, late)
        self.timeline.notebook.last = None
        if is_open(run_at(self.timeline, number)):
            self.unannounced = *(self.unannounced or ()), number

    cdef int expire_leases(self) except -1:
        """Comes before every change. Each run is dated from when its lease ended."""
        cdef Timeline timeline = self.timeline
        cdef int64_t now = timeline.now, lease_end
        while (lease_end := self.fold.next_lease_end()) <= now:
            timeline.now = max(lease_end, timeline.written)  # new rules may have shortened it
            self.end(self.fold.lapsing, UNKNOWN)
            timeline.now = now

    cdef ConversationState as_of_now(self):
        """For a request that must store nothing: itself or, if a lease has ended, a copy."""
        return self.scratch_copy() if self.fold.next_lease_end() <= self.timeline.now else self

    cdef ConversationState scratch_copy(self):
        """One that is thrown away after the request. It takes time in proportion to its length."""
        cdef ConversationState copy = ConversationState()
        copy.timeline, copy.clock = self.timeline.copy(), self.clock
        copy.fold = Fold.__new__(Fold, self.fold.policy, copy.timeline)
        copy.expire_leases()
        return copy

    cdef int refold(self) except -1:
        """After a fact that changes what earlier ones add up to."""
        self.fold = Fold.__new__(Fold, self.fold.policy, self.timeline)

    cdef int reset(self, tuple tools, str by, str note) except -1:
        """With no tools, resets them all."""
        for tool in tools:
            self.known_tool(tool)
        if self.timeline.run_count or self.timeline.notebook.adjustments:
            self.expire_leases()
            self.timeline.note(notes.Cleared(tools, by, note))
            for tool in tools or ("",):
                self.timeline.reset(tool)
            self.fold.was_reset()
            self.must_sync = True

    cpdef int erase(self) except -1:
        cdef Timeline old = self.timeline
        if old.fact_count:
            self.timeline = Timeline.__new__(Timeline)
            self.timeline.unsaved = old.unsaved
            if old.unsaved is not None:
                old.unsaved.clear()
            self.drop_fold()
            self.erased = self.must_sync = True

    cdef int replay(self, bytes facts) except -1:
        cdef Reader reader = Reader(facts, len(facts))
        cdef bint loading = reader.left and not self.timeline.fact_count
        cdef ReplayedFact fact
        if loading:
            self.drop_fold()
        while reader.left:
            self.listing = None
            fact = self.timeline.replay(&reader)
            if fact.rewrites:
                self.drop_fold()
            if self.fold is None:
                continue
            if fact.kind == STARTED:
                self.fold.started(self.fold.tools_of(fact.run), fact.run)
            elif fact.kind == ENDED:
                self.fold.ended(self.fold.tools_of(fact.run), fact.run, fact.late)
            elif fact.kind == RESET:
                self.fold.was_reset()
        if loading:
            self.clock = Clock(self.timeline.now, self.timeline.now - self.timeline.stamp.offset)

    cdef int begin(self) except -1:
        if self.timeline.unsaved is None:
            self.timeline.unsaved = Buffer.__new__(Buffer)

    cdef bytes new_facts(self):
        cdef Timeline timeline = self.timeline
        if timeline.unsaved is None:
            return b""
        if timeline.fact_count and timeline.next_stamp.offset > timeline.stamp.offset:
            timeline.restamp()  # or its time would stand still again after each restart
        return timeline.unsaved.take()

    cdef int finish(self) except -1:
        self.timeline.unsaved = None
        return Subject.finish(self)

    cdef bint is_empty(self) noexcept:
        return not self.timeline.fact_count

    cdef int64_t written(self) noexcept:
        return self.timeline.written - self.timeline.stamp.offset

    cdef int64_t open_since(self) noexcept:
        return self.timeline.open_since()

    cdef bint in_use(self) except -1:
        """Whether it has any fact but that of being deleted."""
        cdef Timeline timeline = self.timeline
        if timeline.fact_count != 1 or timeline.run_count:
            return timeline.fact_count > 0
        return type((<StoredNote>timeline.notebook.stored[0]).read()) is not notes.Deleted

    cdef uint32_t known_run(self, str run_id) except? 0:
        cdef int64_t number = self.timeline.find_run(run_id)
        if number < 0:
            raise NotFound(
                f"this conversation has no run {quoted(run_id)}: use the run that Admit gave, "
                "with the same toolset and conversation"
            )
        return number

    cdef CompiledTool known_tool(self, str name):
        """None for an unlisted tool, where those may run."""
        cdef Policy policy = self.fold.policy
        cdef CompiledTool tool = <CompiledTool>policy.by_name.get(name)
        if tool is None and not (name and (policy.unlisted_allowed or policy.shadow)):
            raise NotFound(f"the toolset has no tool {quoted(name)}: Describe lists its tools")
        return tool

    cdef void drop_fold(self) noexcept:
        self.fold = self.listing = None

    cdef size_t footprint(self) noexcept:
        cdef size_t folded = 0 if self.fold is None else self.fold.footprint()
        return CONVERSATION_BYTES + self.timeline.footprint() + folded

    cdef bint is_folded(self) noexcept:
        return self.fold is not None

    cdef void shrink(self) noexcept:
        self.drop_fold()
        self.timeline.shrink()


def times_of(bytes facts):
    """A whole stored history's `written` and `open_since`, for a store that migrates it."""
    cdef ConversationState conversation = ConversationState()
    conversation.replay(facts)
    return conversation.written(), conversation.open_since()
