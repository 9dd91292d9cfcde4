cdef enum SubjectKind:  # as a store's `Kind`
    CONVERSATION = 0
    COUNT = 1


@cython.no_gc
cdef class Subject:
    cdef readonly str toolset, id
    cdef Clock clock
    cdef uint8_t kind
    cdef uint8_t touched  # its size may have changed since it was measured
    cdef uint8_t erased  # its new facts replace all that the store has
    cdef uint8_t must_sync  # they must survive power loss

    # These belong to the engine.
    cdef uint8_t loaded  # it holds all that the store has
    cdef uint8_t held  # by a round, so it may have facts that are not stored yet
    cdef uint8_t transient  # it was loaded only for an operator to look at
    cdef uint8_t[2] recent  # used since each of the cache's hands last passed
    cdef uint32_t[2] slots  # in each of the cache's rings, plus one; 0 if it is not in it
    cdef size_t size  # as last measured
    cdef object position  # in the store

    cdef int replay(self, bytes facts) except -1
    cpdef int erase(self) except -1
    cdef int begin(self) except -1
    cdef bytes new_facts(self)
    cdef bint roll_back(self) except -1
    cdef int finish(self) except -1

    cdef bint is_empty(self) noexcept
    cdef int64_t written(self) noexcept
    cdef int64_t open_since(self) noexcept

    cdef size_t footprint(self) noexcept
    cdef bint is_folded(self) noexcept
    cdef void shrink(self) noexcept


cdef class Environment:
    cdef str toolset  # of the request in hand
    cdef int64_t reading  # of the clock, for that request
    cdef object fingerprinter  # the core's own, kept here so that its buffers are reused
    cdef list items  # what that request wants stored with its facts: see `items.py`

    cdef Subject find_count(self, str id)
