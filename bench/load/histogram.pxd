from libc.stdint cimport uint64_t

cdef enum:
    PRECISION = 8  # bits: a bucket is at most 1/128 as wide as its values
    BUCKETS = 64 << (PRECISION - 1)


cdef class Histogram:
    cdef uint64_t counts[BUCKETS]
    cdef uint64_t total
    cdef readonly uint64_t count

    cpdef void add(self, uint64_t nanoseconds) noexcept
