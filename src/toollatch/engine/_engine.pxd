"""All that other extensions can use of an engine."""

from toollatch.core._core cimport Request

cdef object UNANSWERED  # in place of an answer: send the request again, in a round


cdef class Executor:
    cdef object decider, upkeep, toolsets
    cdef long long next_count_upkeep

    cpdef object execute(self, Request request)
    cdef object try_now(self, Request request)
    cdef list run_round(self, list requests)
    cdef bint may_take_long(self) noexcept
    cdef int prefetch(self, list requests) except -1
    cdef void prefetch_ids(self, const size_t* hashes, size_t count) noexcept


cdef size_t hash_of_utf8(const char* id, size_t length) noexcept
