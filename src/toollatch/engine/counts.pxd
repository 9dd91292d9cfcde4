cimport cython
from libc.stdint cimport int64_t

from toollatch.core.counts.count cimport SharedCounts
from toollatch.core.counts.shared_count cimport SharedCount
from toollatch.engine.cache cimport Room


@cython.final
@cython.no_gc
cdef class CachedCount(SharedCount):
    cdef str toolset
    cdef object position  # in the store
    cdef object error  # of reading it
    cdef bint current  # it holds all that the store has
    cdef bint busy
    cdef size_t measured
    cdef int64_t written


@cython.final
cdef class CountCache(SharedCounts):
    cdef Room room
    cdef dict by_id
    cdef size_t used
    cdef bint stored
    cdef bint may_be_behind
    cdef int64_t reading  # of the clock, for the request in hand
    cdef list busy  # those asked for since the last `release`
    cdef list missing  # of those, the ones to read from the store
    cdef bint touched  # one has been given out since this was last cleared

    cdef int release(self) except -1
    cdef int evict(self, CachedCount count) except -1
