cimport cython
from libc.stdint cimport int64_t, uint32_t

from toollatch.core.compiled.policy cimport Policy
from toollatch.core.counts.count cimport Count
from toollatch.core.counts.limit cimport CompiledLimit
from toollatch.core.history.timeline cimport Timeline


@cython.final
@cython.no_gc
cdef class OwnCounts:
    cdef Policy policy
    cdef Timeline timeline
    cdef dict by_limit  # limit -> the id of a count -> the count
    cdef bint inherited  # a run that counts took under another tool's name
    cdef uint32_t last_cleared  # the place of the last Reset that the counts reflect

    cdef Count find(self, CompiledLimit limit, str id)
    cdef int update(self, uint32_t number, tuple tools, int64_t lease) except -1
    cdef int add(self, uint32_t number, CompiledLimit limit, object take, int64_t lease) except -1
    cdef bint follow_reset(self) except -1
