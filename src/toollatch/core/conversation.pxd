cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from toollatch.core.call cimport Call
from toollatch.core.fingerprint cimport Arguments
from toollatch.core.fold cimport Fold
from toollatch.core.listing cimport LiveListing
from toollatch.core.policy cimport CompiledTool, Policy
from toollatch.core.timeline cimport Timeline


@cython.no_gc
cdef class ConversationState:
    # A repeated Query reads only these three, and so follows no pointer into cold memory.
    cdef LiveListing listing  # the last answer, or None
    cdef int64_t listing_until
    cdef int64_t latest  # the latest time that a request has seen

    cdef Timeline timeline
    cdef Fold fold  # None until it is needed, and whenever it has been dropped
    cdef uint8_t prepared  # since its size was last measured
    cdef uint8_t erased  # since a store last heard of it
    cdef uint8_t must_sync  # it has new facts that must survive power loss

    cdef bint lists_at_any_time(self) noexcept
    cdef bint still_lists(self, int64_t now) noexcept
    cdef int prepare(self, Policy policy, int64_t now) except -1
    cdef LiveListing query(self, bint explain)
    cdef list admit(self, tuple calls, str request_id, bint dry_run, Arguments arguments)
    cdef object record_call(self, Call call, int outcome, str request_id, Arguments arguments)
    cdef object record_run(self, str run_id, int outcome)
    cdef int reset(self, tuple tools) except -1
    cdef int erase(self) except -1
    cdef int replay(self, bytes facts) except -1
    cdef object history(self, str page_token, uint32_t page_size)

    cdef void drop_fold(self) noexcept
    cdef void fetch_parts(self, bint writing) noexcept
    cdef void fetch_arrays(self) noexcept

    cdef object admit_one(self, Call call, uint64_t request, bint dry_run, Arguments arguments)
    cdef object objection(self, CompiledTool gate, Call call, str problem, Arguments arguments)
    cdef int64_t repeated_run(self, uint64_t request, Call call, Arguments arguments) except -2
    cdef CompiledTool known_gate(self, str tool)
    cdef int seed(self, Arguments arguments) except -1
    cdef int expire_leases(self) except -1
    cdef int start(
        self, CompiledTool gate, Call call, Arguments arguments, uint64_t request, int flags
    ) except -1
    cdef int settle(self, uint32_t number, int outcome) except -1
    cdef int end(self, uint32_t number, int outcome) except -1
