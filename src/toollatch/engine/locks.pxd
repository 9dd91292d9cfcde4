cimport cython


@cython.final
@cython.no_gc
cdef class StateLock:
    cdef unsigned long owner  # a thread's id, or 0

    cdef int acquire(self) except -1
    cdef void release(self) noexcept
    cdef int refuse_owner(self) except -1


@cython.final
cdef class StoreLock:
    cdef StateLock inner
    cdef object lock
    cdef bint held
