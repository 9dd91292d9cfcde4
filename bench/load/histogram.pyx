"""Latencies in fixed memory, each kept to within 1%."""

from math import ceil


cdef class Histogram:
    cpdef void add(self, uint64_t nanoseconds) noexcept:
        cdef int shift = 0
        while nanoseconds >> (shift + PRECISION):
            shift += 1
        self.counts[(shift << (PRECISION - 1)) + (nanoseconds >> shift)] += 1
        self.total += nanoseconds
        self.count += 1

    def mean(self):
        """In microseconds."""
        return self.total / self.count / 1e3

    def quantile(self, fraction):
        """The microseconds that this fraction of the latencies do not exceed."""
        cdef uint64_t wanted = max(1, ceil(fraction * self.count)), seen = 0
        cdef long bucket, shift
        for bucket in range(BUCKETS):
            seen += self.counts[bucket]
            if seen >= wanted:
                shift = max(bucket >> (PRECISION - 1), 1) - 1
                return (((bucket - (shift << (PRECISION - 1)) + 1) << shift) - 1) / 1e3
        raise ValueError("no latency was added")
