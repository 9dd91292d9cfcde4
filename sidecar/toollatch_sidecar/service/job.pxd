cimport cython


@cython.final
cdef class Job:
    cdef list requests
    cdef list answers  # `UNANSWERED` where there is none yet
    cdef size_t size  # bytes in its message
    cdef object present  # set by whoever asked: makes the result from those two lists
    cdef list callbacks  # None once it is finished
    cdef object value, error

    cdef int finish(self) except -1
