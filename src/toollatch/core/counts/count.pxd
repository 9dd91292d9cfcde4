cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint32_t

from toollatch.core.counts.limit cimport Counting


cdef struct Entry:  # one run's amount, or the sum of many old ones
    int64_t time  # when its run ended or, while that is pending, when its lease will
    PyObject* amount
    PyObject* run  # None once its outcome is final
    uint32_t run_hash
    int outcome

cdef struct Entries:
    Entry* items
    uint32_t count, capacity


@cython.no_gc
cdef class Count:
    cdef Entries pending  # in the order in which they started
    cdef Entries ended  # in order of time
    cdef uint32_t first  # the ended entries before this one are outside the window
    cdef int64_t horizon  # where the window starts
    cdef int64_t next_lapse
    cdef object running, in_window, failed  # sums of amounts
    cdef dict unknown  # run -> the time of its entry; None until it is needed

    cdef int take(self, object run, object amount, int64_t lease_end) except -1
    cdef int end(self, object run, object amount, int outcome, int64_t time) except -1
    cdef int add_ended(self, object run, object amount, int outcome, int64_t time) except -1
    cdef tuple withdraw(self, object run)
    cdef tuple withdraw_pending(self, object run)
    cdef object withdraw_ended(self, object run, object amount, int outcome, int64_t time)
    cdef void clear(self) noexcept
    cdef void clear_ended(self) noexcept
    cdef object used(self, Counting limit, int64_t now)
    cdef int64_t next_change(self, Counting limit) noexcept
    cdef int64_t when_freed(self, Counting limit, object amount) except? -1

    cdef uint32_t after(self, int64_t time) noexcept
    cdef int tally(self, const Entry* entry, bint adding) except -1
    cdef int lapse(self, int64_t now) except -1
    cdef int slide(self, int64_t horizon) except -1


cdef class SharedCounts:
    cdef Count find(self, str toolset, str id)
