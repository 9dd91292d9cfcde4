cimport cython
from libc.stdint cimport int64_t

from toollatch.engine._engine cimport Executor


@cython.final
cdef class Committer:
    cdef object engine
    cdef Executor executor
    cdef object loop, thread, pause_for, on_round
    cdef list waiting  # jobs for the next round
    cdef size_t held_requests, held_bytes  # of all unfinished jobs
    cdef Py_ssize_t callers  # jobs in the last round, or waiting as it ended
    cdef size_t blocking_calls  # calls in other threads, which may hold the store
    cdef int64_t round_started  # 0 between rounds
    cdef int64_t usual_wait  # nanoseconds that recent rounds took, beyond their requests' own work
    cdef bint busy  # a round is scheduled or running
    cdef bint upkeep_due
    cdef object drained  # once it is closing, the future of the last round's end

    cdef Job submit(self, list requests, list answers, size_t size)
    cdef int check_open(self) except -1
    cdef int schedule_round(self) except -1
    cpdef gather(self, Py_ssize_t count, int64_t began, int64_t last_came)
    cdef list answer(self, list requests)
