cimport cython
from libc.stdint cimport int64_t

from toollatch.core.arguments.fingerprint cimport Arguments
from toollatch.core.compiled.policy cimport Policy
from toollatch.core.folding.conversation cimport ConversationState
from toollatch.core.requests cimport Request
from toollatch.engine.cache cimport Cache
from toollatch.engine.counts cimport CountCache
from toollatch.engine.directory cimport Directory, Resident
from toollatch.engine.locks cimport StateLock


@cython.final
cdef class Toolset:
    cdef str name
    cdef Policy policy  # None until a store has been asked for it
    cdef bint ever_known  # it once had rules, so conversations may refer to it
    cdef bint own  # it was given its rules, and follows none that others register
    cdef bint pinned  # those come from a file
    cdef ConversationState blank  # answers for every conversation that does not exist
    cdef object registry  # as it was last read or written
    cdef object registry_position  # in the store
    cdef object declared  # by its policy, for the registry
    cdef list bindings  # of its policy's limits
    cdef str upkeep_token
    cdef int64_t next_expiry  # of the deletions that a store keeps

    cdef object with_ids(self, declared)


cdef object NEEDS_STORE  # in place of an answer


cdef class Engine:
    cdef StateLock lock
    cdef object registering
    cdef dict toolsets
    cdef Directory directory
    cdef Cache cache
    cdef CountCache counts
    cdef object deletions  # where there is no store to keep them
    cdef dict later_pages  # likewise: of scans
    cdef Arguments arguments
    cdef object clock
    cdef int64_t booted  # the time at which the steady clock read zero
    cdef int64_t round_time  # a shared store's, while a round is under way; otherwise 0
    cdef int64_t retain
    cdef int64_t next_count_upkeep
    cdef int64_t next_count_purge
    cdef bint reads_values  # some rules do, so one request may take long
    cdef bint closed
    cdef readonly bint shared  # other sidecars may use its store
    cdef readonly size_t store_errors
    cdef readonly object fault

    cpdef object execute(self, Request request)
    cdef object try_now(self, Request request)
    cdef object answer_from_memory(self, Request request)
    cdef list run_round(self, list requests)
    cdef int prefetch(self, list requests) except -1

    cdef object apply(self, Request request, Policy policy, ConversationState conversation)
    cdef int64_t now(self) except? -1
    cdef int64_t turn_ends(self) noexcept
    cdef bint expired(self, ConversationState conversation) except -1
    cdef int expire_some(self, Py_ssize_t count) except -1
    cdef int make_room(self) except -1
    cdef int keep_up_counts(self) except -1

    cdef int rebind(self, Toolset toolset) except -1
    cdef int check_open(self) except -1
    cdef int check_replaceable(self, str name) except -1
    cdef Toolset known_toolset(self, str name)
    cdef Toolset toolset(self, str name)
    cdef int install(self, Toolset toolset, Policy policy) except -1
    cdef int evict(self, Resident resident) except -1


cdef int64_t steady_clock() noexcept
