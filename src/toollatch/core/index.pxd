cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from toollatch.core.fingerprint cimport ArgumentList
from toollatch.core.policy cimport CompiledTool, Link, Policy, Purpose, View
from toollatch.core.projection cimport Projection
from toollatch.core.table cimport Bucket, Effects, Table
from toollatch.core.timeline cimport Run, Timeline


cdef enum Standing:  # whether an ended run grants, counts or blocks
    HOLDS
    SUSPENDED  # by a pending run, which may yet fail
    ALL_SUSPENDED  # and so is every other run of its tool
    DOUBTED  # by an unknown run, which may never be settled
    GONE  # for good


@cython.no_gc
cdef class Index(Table):
    cdef Policy policy
    cdef Timeline timeline

    cdef int add_pending(self, CompiledTool gate, uint32_t number) except -1
    cdef int add_outcome(self, CompiledTool gate, uint32_t number, bint late) except -1
    cdef int add_effect(self, Effects* effects, uint32_t number, bint late) except -1
    cdef int64_t run_of_request(self, uint64_t request) noexcept

    cdef Bucket* bucket(self, View view, Projection projection, ArgumentList arguments) noexcept
    cdef Bucket* bucket_of_all(self, View view) noexcept
    cdef Bucket* matching(self, Link link, const Run* run) noexcept

    cdef Standing standing(self, CompiledTool gate, Purpose purpose, const Run* run) except *
    cdef Standing grants(self, CompiledTool gate, const Run* run) noexcept
    cdef Standing counts(self, CompiledTool gate, const Run* run) noexcept
    cdef Standing blocks(self, CompiledTool gate, const Run* run) noexcept
    cdef bint has_effect_after(self, Bucket* bucket, uint32_t place) noexcept
    cdef bint expired(self, const Run* run, int64_t duration) noexcept
    cdef bint superseded(self, View view, const Run* run) noexcept

    cdef int park(self, View view, uint32_t number) except -1
    cdef const Run* holder(self, View view, Bucket* bucket, uint32_t nth=*) except? NULL
