"""A timeline folded under a policy: an index of runs, and bitsets for the name-only rules.

A fold holds nothing that the timeline does not, so it can be dropped and made again at any time.
"""

cdef size_t FOLD_AND_LISTING_BYTES = 300  # without their arrays


@cython.final
@cython.no_gc
cdef class Fold(RunIndex):
    """Owned by one conversation. It owns its bitsets and its counts."""

    # Bitsets of tools, in one allocation.
    cdef uint64_t* granting
    cdef uint64_t* blocking
    cdef uint64_t* spent  # at their run limit
    cdef uint64_t* dirty  # their three bits above must be worked out again
    cdef uint64_t* miscounted  # runs may have stopped counting out of turn
    cdef uint64_t* attempted  # they have a run of any kind

    cdef bint any_dirty
    cdef int64_t fresh_until  # when the clock alone may next change a bit
    cdef uint32_t unleased  # no first try of a run before this one can outlive its lease
    cdef list retrying  # the runs whose later try was pending when it was made; None for none
    cdef uint32_t lapsing  # the run whose lease ends next, after `next_lease_end`
    cdef LiveListing listing  # None once a bit has changed
    cdef OwnCounts own_counts  # None until it is needed
    cdef Writers writers  # likewise

    def __cinit__(self, Policy policy, Timeline timeline):
        self.policy = policy
        self.timeline = timeline
        self.granting = <uint64_t*>zeroed(6 * policy.words, sizeof(uint64_t))
        self.blocking = self.granting + policy.words
        self.spent = self.blocking + policy.words
        self.dirty = self.spent + policy.words
        self.miscounted = self.dirty + policy.words
        self.attempted = self.miscounted + policy.words
        self.fresh_until = INT64_MAX
        if timeline.run_count:
            self.rebuild()

    def __dealloc__(self):
        PyMem_RawFree(self.granting)

    cdef tuple tools_of(self, uint32_t number):
        """Those that a run is filed under: the groups of its time, and those that cover it now."""
        cdef tuple tools = self.policy.coverage_of(<str>run_at(self.timeline, number).tool).certain
        if self.policy.groups and (captured := self.timeline.captured(number)) is not None:
            for name in captured.groups:
                group = <CompiledTool>self.policy.by_name.get(name)
                if group is not None and group.is_group and group not in tools:
                    tools += (group,)
        return tools

    cdef int64_t lease_of(self, tuple tools) noexcept:
        """0 for none."""
        for tool in tools:
            if not (<CompiledTool>tool).leased:
                return 0
        return self.policy.lease

    cdef int64_t next_lease_end(self) except -1:
        """When the next lease ends, or INT64_MAX."""
        cdef const StoredRun* run
        cdef int64_t end = INT64_MAX
        while self.unleased < self.timeline.run_count:
            run = run_at(self.timeline, self.unleased)
            if run.state == PENDING and run.time == run.start_time:  # so it is the oldest of those
                lapsed = self.expired(run, self.policy.lease)
                if not lapsed or self.lease_of(self.tools_of(self.unleased)):
                    end, self.lapsing = run.time + self.policy.lease, self.unleased
                    break
            self.unleased += 1
        for number in self.retrying or ():
            run = run_at(self.timeline, number)
            if run.state == PENDING and run.time + self.policy.lease < end:
                end, self.lapsing = run.time + self.policy.lease, number
        return end

    cdef int rebuild(self) except -1:
        """Starts every run, then ends each in the order in which they ended."""
        cdef uint32_t places = self.timeline.fact_count + 1
        cdef uint32_t* ending = <uint32_t*>zeroed(places, sizeof(uint32_t))
        cdef uint32_t number, place
        try:
            for number in range(self.timeline.run_count):
                if number + 1 == self.timeline.left_out:
                    continue
                self.started(self.tools_of(number), number)
                if run_at(self.timeline, number).state != PENDING:
                    ending[run_at(self.timeline, number).ended] = number + 1
            for place in range(places):
                if ending[place]:
                    number = ending[place] - 1
                    self.ended(self.tools_of(number), number, False)
        finally:
            PyMem_RawFree(ending)
        for number in self.timeline.notebook.tries:
            pending = run_at(self.timeline, number).state == PENDING
            if pending and self.lease_of(self.tools_of(number)):
                self.retrying = [*(self.retrying or ()), number]

    cdef int started(self, tuple tools, uint32_t number) except -1:
        self.add_request(number)
        for tool in tools:
            set_bit(self.attempted, (<CompiledTool>tool).index)
            self.add_pending(<CompiledTool>tool, number)
            self.touch(<CompiledTool>tool, False)
        if self.policy.reads_attempts:
            self.assume_attempted(number)
        if self.own_counts is not None:
            self.own_counts.update(number, tools, self.lease_of(tools))
        if self.writers is not None:
            self.writers.add(number, tools)

    cdef int assume_attempted(self, uint32_t number) except -1:
        """A group that is new, or renamed, never judged the run: so it may be one of its own."""
        cdef CompiledTool tool
        captured = self.timeline.captured(number)
        for tool in self.policy.coverage_of(<str>run_at(self.timeline, number).tool).possible:
            if captured is None or tool.name not in captured.passed:
                set_bit(self.attempted, tool.index)

    cdef int ended(self, tuple tools, uint32_t number, bint late) except -1:
        cdef CompiledTool tool
        cdef int state
        self.end_request(number)
        for tool in tools:
            state = self.state(tool, run_at(self.timeline, number))
            self.add_outcome(tool, number, late)
            if late and state == FAILED:
                set_bit(self.miscounted, tool.index)
            self.touch(tool, state == SUCCEEDED)
        if self.own_counts is not None:
            self.own_counts.update(number, tools, 0)
        if self.writers is not None and not is_open(run_at(self.timeline, number)):
            self.writers.remove(number)

    cdef int touch(self, CompiledTool tool, bint succeeded) except -1:
        """Flags as dirty the tools whose bits depend on this tool's runs."""
        cdef uint32_t other
        if not tool.views:
            return 0
        self.any_dirty = True
        set_bit(self.dirty, tool.index)
        for other in tool.affects:
            set_bit(self.dirty, other)
            if succeeded:
                set_bit(self.miscounted, other)
        if self.policy.required:
            self.listing = None

    cdef void touch_all(self, const uint64_t* tools) noexcept:
        cdef uint32_t word
        self.any_dirty = True
        for word in range(self.policy.words):
            self.dirty[word] |= tools[word]

    cdef int was_reset(self) except -1:
        """A reset can only clear bits."""
        self.touch_all(self.granting)
        self.touch_all(self.blocking)
        self.touch_all(self.spent)
        if self.own_counts is not None and not self.own_counts.follow_reset():
            self.own_counts = None

    cdef Count count(self, CompiledLimit limit, str id):
        """One of the conversation's own counts."""
        cdef uint32_t number
        if self.own_counts is None:
            self.own_counts = OwnCounts(self.policy, self.timeline)
            for number in range(self.timeline.run_count):
                tools = self.tools_of(number)
                self.own_counts.update(number, tools, self.lease_of(tools))
            self.own_counts.add_notes()
        return self.own_counts.find(limit, id)

    cdef Writers open_writers(self):
        cdef uint32_t number
        if self.writers is None:
            self.writers = Writers(self.timeline)
            for number in range(self.timeline.run_count):
                if is_open(run_at(self.timeline, number)):
                    self.writers.add(number, self.tools_of(number))
        return self.writers

    cdef int refresh(self) except -1:
        """Brings the bitsets up to the timeline's last fact and its clock."""
        cdef uint32_t word
        if self.timeline.now >= self.fresh_until:
            self.fresh_until = INT64_MAX
            self.touch_all(self.policy.timed)
        if self.any_dirty:
            for word in range(self.policy.words):
                while self.dirty[word]:
                    self.refresh_tool(self.policy.tools[word * 64 + lowest_bit(self.dirty[word])])
                    self.dirty[word] &= self.dirty[word] - 1
            self.any_dirty = False

    cdef int refresh_tool(self, CompiledTool tool) except -1:
        cdef bint changed = False, holds
        cdef Bucket* bucket
        if tool.granting is not None:
            bucket = self.bucket_of_all(tool.granting)
            holds = self.watch(self.holder(tool.granting, bucket), tool.valid_for)
            changed |= assign_bit(self.granting, tool.index, holds)
        if tool.blocking is not None:
            bucket = self.bucket_of_all(tool.blocking)
            holds = self.watch(self.holder(tool.blocking, bucket), tool.valid_for)
            holds = holds or bucket != NULL and bucket.pending > 0
            changed |= assign_bit(self.blocking, tool.index, holds)
        if tool.counting is not None:
            changed |= assign_bit(self.spent, tool.index, self.at_limit(tool))
        if changed:
            self.listing = None

    cdef bint at_limit(self, CompiledTool tool) except -1:
        """Time and resets take runs off the front of the queue, so its length is their count."""
        cdef Bucket* bucket = self.bucket_of_all(tool.counting)
        if bucket == NULL:
            return False
        self.watch(self.holder(tool.counting, bucket), tool.rerun_window)
        if bucket.pending >= tool.limit:
            return True
        cdef uint32_t room = tool.limit - bucket.pending
        cdef const Queue* ended = &bucket.has.queue
        if ended.length >= room and has_bit(self.miscounted, tool.index):
            if ended.length > room and self.holder(tool.counting, bucket, room) != NULL:
                return True
            self.holder(tool.counting, bucket, UINT32_MAX)  # drops every run that is gone
            assign_bit(self.miscounted, tool.index, False)
        return ended.length >= room

    cdef bint watch(self, const StoredRun* run, int64_t duration) noexcept:
        """Whether `run` is not NULL. The bitsets must then be refreshed when it expires."""
        if run != NULL and duration:
            self.fresh_until = min(self.fresh_until, run.time + duration)
        return run != NULL

    cdef bint allows_name(self, uint32_t index) noexcept:
        """Whether the rules that look at no arguments allow the tool. Refresh first."""
        if has_bit(self.spent, index):
            return False
        return clauses_hold(self.policy, index, self.granting, self.blocking)

    cdef LiveListing list_tools(self):
        cdef tuple unfinished = ()
        self.refresh()
        if self.listing is None or not self.listing.shared:
            if self.policy.required:
                unfinished = tuple([
                    (<CompiledTool>tool).name
                    for tool in self.policy.required
                    if self.unfinished(tool)
                ])
            self.listing = self.policy.catalog.shared_listing(self.visible(), unfinished)
        return self.listing

    cdef bytes visible(self):
        cdef Policy policy = self.policy
        cdef bytes bitset = PyBytes_FromStringAndSize(NULL, policy.words * sizeof(uint64_t))
        cdef uint64_t* visible = <uint64_t*>PyBytes_AS_STRING(bitset)
        cdef uint64_t untested
        cdef uint32_t word, index
        for word in range(policy.words):
            visible[word] = policy.listable[word]
            if policy.shadow:
                continue
            visible[word] &= ~self.spent[word]
            untested = visible[word] & policy.conditional[word]
            while untested:
                index = word * 64 + lowest_bit(untested)
                untested &= untested - 1
                if not clauses_hold(policy, index, self.granting, self.blocking):
                    visible[word] ^= mask_of(index)
        for group in () if policy.shadow else policy.groups:
            if not self.allows_name((<CompiledTool>group).index):
                hide(group, visible, policy.words)
        return bitset

    cdef bint unfinished(self, CompiledTool tool) noexcept:
        cdef View view
        cdef Bucket* runs
        if has_bit(self.granting, tool.index):
            return False
        for view in tool.required_after:
            runs = self.bucket_of_all(view)
            if runs != NULL and (runs.pending or has_effect(&runs.has.effects)):
                return True
        return not tool.required_after

    cdef size_t footprint(self) noexcept:
        cdef size_t bitsets = 7 * self.policy.words * sizeof(uint64_t)
        cdef size_t buckets = self.buckets.capacity * sizeof(Bucket)
        return FOLD_AND_LISTING_BYTES + bitsets + buckets + self.node_capacity * sizeof(ListNode)
