cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from toollatch.core.folding.conversation cimport ConversationState
from toollatch.core.native.slots cimport Slots


@cython.final
@cython.no_gc
cdef class Resident(ConversationState):
    cdef str toolset, id
    cdef uint8_t[2] recent  # used since each of the cache's hands last passed
    cdef uint8_t loaded  # from the store
    cdef uint8_t busy  # in a round, so it may hold facts that are not stored yet
    cdef uint8_t passing  # it was loaded only for an operator to look at
    cdef uint32_t[2] slots  # in each of the cache's rings, plus one; 0 if it is not in it
    cdef size_t footprint  # as last counted
    cdef object position  # in the store


cdef struct Lookup:
    uint64_t hash
    PyObject* resident  # owned
    PyObject* id  # the resident's, so that both can be fetched from memory at once


@cython.final
cdef class Directory:
    cdef Slots slots

    cdef Resident find(self, str toolset, str id)
    cdef Resident add(self, str toolset, str id)
    cdef int remove(self, Resident resident) except -1
    cdef void prefetch(self, const size_t* hashes, size_t count, bint writing) noexcept


cdef size_t hash_of_utf8(const char* id, size_t length) noexcept
