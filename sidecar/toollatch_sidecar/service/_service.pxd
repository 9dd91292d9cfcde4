"""What other extensions can use of this one."""

cimport cython
from libc.stdint cimport int64_t, uint64_t

from toollatch.core._core cimport Request
from toollatch.engine._engine cimport Executor


@cython.final
cdef class Job:
    cdef list requests
    cdef list answers  # `UNANSWERED` where there is none yet
    cdef size_t size  # bytes in its message
    cdef object present  # set by whoever asked: makes the result from those two lists
    cdef list callbacks  # None once it is finished
    cdef object value, error

    cdef int finish(self) except -1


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


cdef enum:
    BOUNDS = 12


@cython.final
cdef class Histogram:
    cdef uint64_t[BOUNDS + 1] counts
    cdef int64_t total

    cdef void observe(self, int64_t started) noexcept


@cython.final
cdef class Meters:
    cdef dict toolsets  # the engine's
    cdef dict histograms
    cdef readonly dict verdicts  # counts by toolset, tool, reason, whether allowed, and rule
    cdef readonly object warnings  # counts by toolset

    cdef Histogram histogram(self, str method)
    cdef int count(self, str toolset, object verdict) except -1


@cython.final
cdef class Service:
    cdef readonly object engine, health
    cdef Executor executor
    cdef Meters meters
    cdef Committer committer
    cdef dict workers
    cdef object on_verdict, warnings, timer

    cdef object ask(self, Request request, size_t size)
    cdef object ask_all(self, list requests, list answers, size_t size)
    cdef int report(self, Request request, object answer) except -1
    cdef int report_verdict(self, Request request, object verdict) except -1
