cimport cython


cdef struct Span:  # bytes that something else owns
    const char* data
    size_t size


@cython.final
cdef class Buffer:
    cdef char* data
    cdef size_t size
    cdef size_t capacity

    cdef char* reserve(self, size_t count) except NULL
    cdef char* extend(self, size_t count) except NULL
    cdef int append(self, const char* data, size_t count) except -1
    cdef void discard(self, size_t count) noexcept
