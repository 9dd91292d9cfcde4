cimport cython

from toollatch.engine.engine cimport Engine


@cython.final
cdef class Job:
    cdef list requests
    cdef list answers  # `NEEDS_STORE` where there is none yet
    cdef size_t size  # bytes in its message
    cdef object future
    cdef object present  # set by the caller: makes the future's result from the two lists

    cdef void finish(self) noexcept


@cython.final
cdef class Committer:
    cdef Engine engine
    cdef object loop, thread, inbox, on_round
    cdef list arrived  # in this turn of the loop
    cdef size_t waiting_requests, waiting_bytes
    cdef double round_started  # 0 between rounds
    cdef bint closing

    cdef Job submit(self, list requests, list answers, size_t size)
    cdef int reserve(self, size_t requests, size_t size) except -1
    cdef void release(self, size_t requests, size_t size) noexcept
    cdef list run_round(self, list jobs)
