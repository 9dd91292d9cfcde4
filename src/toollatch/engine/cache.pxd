cimport cython

from toollatch.engine.directory cimport Resident


@cython.final
cdef class Room:
    cdef size_t used, limit

    cdef int check(self) except -1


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
    cdef Room room

    cdef int count(self, Resident resident) except -1
    cdef int forget(self, Resident resident) except -1
    cdef int drop_fold(self, Resident resident) except -1
    cdef int trim_folds(self) except -1
