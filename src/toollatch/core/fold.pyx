"""A timeline folded under a policy: the index, and over it a bit a tool for each name-only rule.

A fold holds nothing that the timeline does not, so it can be dropped and made again at any time.
"""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_RawFree
from libc.stdint cimport INT64_MAX, UINT32_MAX

from toollatch.core.bits cimport assign_bit, has_bit, lowest_bit, mask_of, set_bit
from toollatch.core.buffer cimport prefetch, zeroed
from toollatch.core.listing cimport shared_listing
from toollatch.core.policy cimport Policy, View, terms_hold
from toollatch.core.table cimport Bucket, Queue
from toollatch.core.timeline cimport FAILED, PENDING, SUCCEEDED, Timeline

cdef size_t OBJECT_BYTES = 300  # a fold and its listing, without their arrays


@cython.final
@cython.no_gc
cdef class Fold(Index):
    def __cinit__(self, Policy policy, Timeline timeline):
        self.policy = policy
        self.timeline = timeline
        self.granting = <uint64_t*>zeroed(5 * policy.words, sizeof(uint64_t))
        self.blocking = self.granting + policy.words
        self.spent = self.blocking + policy.words
        self.dirty = self.spent + policy.words
        self.miscounted = self.dirty + policy.words
        self.fresh_until = INT64_MAX
        if timeline.run_count:
            self.rebuild()

    def __dealloc__(self):
        PyMem_RawFree(self.granting)

    cdef CompiledTool gate_of(self, const Run* run):
        return <CompiledTool>self.policy.by_name.get(<object>run.tool)

    cdef int rebuild(self) except -1:
        """Starts every run, then ends each in the order in which they ended."""
        cdef Run* runs = self.timeline.runs
        cdef uint32_t places = self.timeline.fact_count + 1
        cdef uint32_t* ending = <uint32_t*>zeroed(places, sizeof(uint32_t))
        cdef uint32_t number, place
        try:
            for number in range(self.timeline.run_count):
                self.started(self.gate_of(&runs[number]), number)
                if runs[number].state != PENDING:
                    ending[runs[number].ended] = number + 1
            for place in range(places):
                if ending[place]:
                    number = ending[place] - 1
                    self.ended(self.gate_of(&runs[number]), number, False)
        finally:
            PyMem_RawFree(ending)
        return 0

    cdef int started(self, CompiledTool gate, uint32_t number) except -1:
        self.add_pending(gate, number)
        return self.touch(gate, False)

    cdef int ended(self, CompiledTool gate, uint32_t number, bint late) except -1:
        cdef int state = self.timeline.runs[number].state
        self.add_outcome(gate, number, late)
        if late and state == FAILED and gate is not None:
            set_bit(self.miscounted, gate.index)
        return self.touch(gate, state == SUCCEEDED)

    cdef int touch(self, CompiledTool gate, bint succeeded) except -1:
        """Marks what a change to one of this tool's runs may have changed."""
        cdef uint32_t other
        if gate is None or not gate.views:
            return 0
        self.any_dirty = True
        set_bit(self.dirty, gate.index)
        for other in gate.affects:
            set_bit(self.dirty, other)
            if succeeded:
                set_bit(self.miscounted, other)
        if self.policy.required:
            self.listing = None
        return 0

    cdef void touch_all(self, const uint64_t* tools) noexcept:
        cdef uint32_t word
        self.any_dirty = True
        for word in range(self.policy.words):
            self.dirty[word] |= tools[word]

    cdef void was_reset(self) noexcept:
        """A reset can only clear bits."""
        self.touch_all(self.granting)
        self.touch_all(self.blocking)
        self.touch_all(self.spent)

    cdef int refresh(self) except -1:
        """Brings the bitsets up to the timeline's last fact and its clock."""
        cdef uint32_t word
        if self.timeline.now >= self.fresh_until:
            self.fresh_until = INT64_MAX
            self.touch_all(self.policy.timed)
        if self.any_dirty:
            for word in range(self.policy.words):
                while self.dirty[word]:
                    self.refresh_tool(self.policy.gates[word * 64 + lowest_bit(self.dirty[word])])
                    self.dirty[word] &= self.dirty[word] - 1
            self.any_dirty = False
        return 0

    cdef int refresh_tool(self, CompiledTool gate) except -1:
        cdef bint changed = False, holds
        cdef Bucket* bucket
        if gate.granting is not None:
            bucket = self.bucket_of_all(gate.granting)
            holds = self.watch(self.holder(gate.granting, bucket), gate.valid_for)
            changed |= assign_bit(self.granting, gate.index, holds)
        if gate.blocking is not None:
            bucket = self.bucket_of_all(gate.blocking)
            holds = self.watch(self.holder(gate.blocking, bucket), gate.valid_for)
            holds = holds or bucket != NULL and bucket.pending > 0
            changed |= assign_bit(self.blocking, gate.index, holds)
        if gate.counting is not None:
            changed |= assign_bit(self.spent, gate.index, self.at_limit(gate))
        if changed:
            self.listing = None
        return 0

    cdef bint at_limit(self, CompiledTool gate) except -1:
        """Time and resets take runs off the front of the queue, so its length is their count."""
        cdef Bucket* bucket = self.bucket_of_all(gate.counting)
        if bucket == NULL:
            return False
        self.watch(self.holder(gate.counting, bucket), gate.rerun_window)
        if bucket.pending >= gate.limit:
            return True
        cdef uint32_t room = gate.limit - bucket.pending
        cdef const Queue* ended = &bucket.has.queue
        if ended.length >= room and has_bit(self.miscounted, gate.index):
            if ended.length > room and self.holder(gate.counting, bucket, room) != NULL:
                return True
            self.holder(gate.counting, bucket, UINT32_MAX)  # drops every run that is gone
            assign_bit(self.miscounted, gate.index, False)
        return ended.length >= room

    cdef bint watch(self, const Run* run, int64_t duration) noexcept:
        """Whether there is such a run. If so, a bit rests on it until it expires."""
        if run != NULL and duration:
            self.fresh_until = min(self.fresh_until, run.time + duration)
        return run != NULL

    cdef bint allows_name(self, uint32_t tool) noexcept:
        """Whether the rules that look at no arguments allow the tool. Refresh first."""
        if has_bit(self.spent, tool):
            return False
        return terms_hold(self.policy, tool, self.granting, self.blocking)

    cdef LiveListing list_tools(self):
        cdef tuple unfinished = ()
        self.refresh()
        if self.listing is None or not self.listing.shared:
            if self.policy.required:
                unfinished = tuple([
                    (<CompiledTool>gate).name for gate in self.policy.required if self.unfinished(gate)
                ])
            self.listing = shared_listing(self.policy, self.visible(), unfinished)
        return self.listing

    cdef bytes visible(self):
        cdef Policy policy = self.policy
        cdef bytes bitset = PyBytes_FromStringAndSize(NULL, policy.words * sizeof(uint64_t))
        cdef uint64_t* visible = <uint64_t*>PyBytes_AS_STRING(bitset)
        cdef uint64_t untested
        cdef uint32_t word, tool
        for word in range(policy.words):
            visible[word] = policy.listable[word]
            if policy.shadow:
                continue
            visible[word] &= ~self.spent[word]
            untested = visible[word] & policy.conditional[word]
            while untested:
                tool = word * 64 + lowest_bit(untested)
                untested &= untested - 1
                if not terms_hold(policy, tool, self.granting, self.blocking):
                    visible[word] ^= mask_of(tool)
        return bitset

    cdef bint unfinished(self, CompiledTool gate) noexcept:
        cdef View view
        cdef Bucket* runs
        if has_bit(self.granting, gate.index):
            return False
        for view in gate.required_after:
            runs = self.bucket_of_all(view)
            if runs != NULL and (runs.pending or self.has_effect_after(runs, 0)):
                return True
        return not gate.required_after

    cdef size_t footprint(self) noexcept:
        return OBJECT_BYTES + 6 * self.policy.words * sizeof(uint64_t) + self.table_bytes()

    cdef void fetch_arrays(self) noexcept:
        prefetch(self.granting, 64)
        self.fetch_table()
