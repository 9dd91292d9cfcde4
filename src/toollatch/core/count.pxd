cimport cython
from libc.stdint cimport int64_t

from toollatch.core.limit cimport Counting


@cython.final
@cython.no_gc
cdef class Entry:
    cdef object run  # None once its outcome is final
    cdef object amount
    cdef int64_t time  # when its run ended or, while that is pending, when its lease will
    cdef bint failed


@cython.no_gc
cdef class Count:
    cdef dict pending, unknown  # run -> entry; the second is None until it is needed
    cdef list ended  # in order of time
    cdef Py_ssize_t first  # the entries before this one are outside the window
    cdef int64_t horizon  # where the window starts
    cdef int64_t next_lapse
    cdef object running, in_window, failed  # sums of amounts

    cdef int take(self, object run, object amount, int64_t lease_end) except -1
    cdef int end(self, object run, object amount, int outcome, int64_t time) except -1
    cdef int withdraw(self, object run) except -1
    cdef int withdraw_ended(self, object amount, bint failed, int64_t time) except -1
    cdef int clear(self) except -1
    cdef object used(self, Counting limit, int64_t now)
    cdef int64_t next_change(self, Counting limit) except? -1
    cdef int64_t when_freed(self, Counting limit, object amount) except? -1

    cdef int insert(self, Entry entry) except -1
    cdef int remove(self, Entry entry) except -1
    cdef int tally(self, Entry entry, bint adding) except -1
    cdef int lapse(self, int64_t now) except -1
    cdef int slide(self, int64_t horizon) except -1


cdef class SharedCounts:
    cdef Count find(self, str toolset, str id)


cdef object NotLoaded
