cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from toollatch.core.arguments.fingerprint cimport ArgumentList
from toollatch.core.compiled.listing cimport LiveListing
from toollatch.core.compiled.policy cimport CompiledTool, Policy
from toollatch.core.folding.fold cimport Fold
from toollatch.core.history.clock cimport Clock
from toollatch.core.history.timeline cimport Timeline


@cython.no_gc
cdef class ConversationState:
    # A repeated Query reads only these four, and so follows no pointer into cold memory.
    cdef LiveListing listing  # the last answer, or None
    cdef str listing_context  # the context that it is for; None if any will do
    cdef int64_t listing_until
    cdef Clock clock

    cdef Timeline timeline
    cdef Fold fold  # None until it is needed, and whenever it has been dropped
    cdef uint8_t prepared  # since its size was last measured
    cdef uint8_t erased  # since a store last heard of it
    cdef uint8_t must_sync  # it has new facts that must survive power loss

    cdef bint lists_for(self, str context) noexcept
    cdef bint still_lists(self, int64_t reading) noexcept
    cdef int prepare(self, Policy policy, int64_t reading) except -1

    cdef int start(
        self, tuple tools, str name, ArgumentList arguments, uint64_t request, int flags
    ) except -1
    cdef int end(self, uint32_t number, int outcome) except -1
    cdef int expire_leases(self) except -1
    cdef ConversationState as_of_now(self)
    cdef ConversationState scratch_copy(self)
    cdef int refold(self) except -1
    cdef int reset(self, tuple tools, str by, str note) except -1
    cdef int erase(self) except -1
    cdef int replay(self, bytes facts) except -1

    cdef bint in_use(self) except -1
    cdef uint32_t known_run(self, str run_id) except? 0
    cdef CompiledTool known_tool(self, str name)

    cdef void drop_fold(self) noexcept
    cdef void fetch_parts(self, bint writing) noexcept
    cdef void fetch_arrays(self) noexcept
    cdef void fetch_notes(self) noexcept
