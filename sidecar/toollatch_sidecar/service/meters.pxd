cimport cython
from libc.stdint cimport int64_t, uint64_t


cdef enum:
    BOUNDS = 12


@cython.final
cdef class Histogram:
    cdef uint64_t[BOUNDS + 1] counts
    cdef int64_t total

    cdef void observe(self, int64_t started) noexcept


@cython.final
cdef class Meters:
    cdef dict toolsets  # the engine's
    cdef dict histograms
    cdef readonly dict verdicts  # counts by toolset, tool, reason, whether allowed, and rule
    cdef readonly object warnings  # counts by toolset

    cdef Histogram histogram(self, str method)
    cdef int count(self, str toolset, object verdict) except -1
