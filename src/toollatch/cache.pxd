cimport cython
from libc.stdint cimport uint8_t, uint32_t

from toollatch.core.conversation cimport Conversation


@cython.final
@cython.no_gc
cdef class Resident(Conversation):
    cdef str toolset, id
    cdef object position  # in the store
    cdef size_t footprint  # as last counted
    cdef uint32_t[2] slots  # in each ring, plus one; 0 if it is not in it
    cdef uint8_t[2] recent  # used since each ring's hand last passed
    cdef uint8_t loaded  # from the store
    cdef uint8_t busy  # in a round, so it may hold facts that are not stored yet


@cython.final
cdef class Ring:
    cdef list members
    cdef int which
    cdef Py_ssize_t hand

    cdef int add(self, Resident resident) except -1
    cdef int discard(self, Resident resident) except -1
    cdef Resident next(self)
    cdef Resident coldest(self)


@cython.final
cdef class Cache:
    cdef Ring everyone, folded
    cdef size_t used, limit

    cdef int count(self, Resident resident) except -1
    cdef int forget(self, Resident resident) except -1
    cdef int drop_fold(self, Resident resident) except -1
    cdef int trim_folds(self) except -1
