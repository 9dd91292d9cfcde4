cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from toollatch.core.arguments.fingerprint cimport MOST_FORMS, ArgumentList
from toollatch.core.arguments.projection cimport Projection
from toollatch.core.compiled.policy cimport CompiledTool, Link, Policy, Purpose, View
from toollatch.core.folding.table cimport Bucket, Effects, Table
from toollatch.core.history.timeline cimport Run, Timeline


cdef enum Standing:  # whether an ended run grants, counts or blocks
    HOLDS
    SUSPENDED  # by a pending run, which may yet fail
    ALL_SUSPENDED  # and so is every other run of its tool
    DOUBTED  # by an unknown run, which may never be settled
    GONE  # for good

cdef struct Matches:  # the buckets that the forms of one call lead to
    Bucket* each[MOST_FORMS]
    int count
    bint pending  # one of them has a pending run


@cython.no_gc
cdef class Index(Table):
    cdef Policy policy
    cdef Timeline timeline

    cdef int add_request(self, uint32_t number) except -1
    cdef void end_request(self, uint32_t number) noexcept
    cdef int64_t run_of_request(self, uint64_t request) noexcept

    cdef int add_pending(self, CompiledTool tool, uint32_t number) except -1
    cdef int add_outcome(self, CompiledTool tool, uint32_t number, bint late) except -1
    cdef int add_effect(
        self, CompiledTool tool, Effects* effects, uint32_t number, bint late
    ) except -1
    cdef int state(self, CompiledTool tool, const Run* run) except -1

    cdef Matches matches(
        self, View view, Projection projection, ArgumentList arguments, bint complete
    ) noexcept
    cdef Matches matching(self, Link link, const Run* run) noexcept
    cdef Bucket* bucket_of_all(self, View view) noexcept

    cdef Standing standing(self, CompiledTool tool, Purpose purpose, const Run* run) except *
    cdef Standing grants(self, CompiledTool tool, const Run* run) except *
    cdef Standing counts(self, CompiledTool tool, const Run* run) noexcept
    cdef Standing blocks(self, CompiledTool tool, const Run* run) noexcept
    cdef Bucket* unknown_since(self, Link link, Matches* others, const Run* run) except? NULL
    cdef bint expired(self, const Run* run, int64_t duration) noexcept
    cdef bint superseded(self, View view, const Run* run) noexcept

    cdef int park(self, View view, const Bucket* home, const Run* run) except -1
    cdef const Run* holder(self, View view, Bucket* bucket, uint32_t nth=*) except? NULL


cdef inline bint succeeded_since(const Matches* others, const Run* run) noexcept:
    """Whether one of them, of another call, succeeded and ended after the run started."""
    cdef const Effects* effects
    cdef int i
    for i in range(others.count):
        effects = &others.each[i].has.effects
        if effects.earlier_success_end > run.started:
            return True
        if effects.last_success_end > run.started and effects.last_success_end != run.ended:
            return True
    return False
