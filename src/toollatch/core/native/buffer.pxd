cimport cython
from libc.stdint cimport uint32_t
from libc.string cimport memcpy


cdef extern from *:
    void prefetch_line "__builtin_prefetch" (const void* address) noexcept nogil


cdef void* zeroed(size_t count, size_t size) except NULL
cdef void* duplicate(const void* items, size_t count, size_t size) except NULL
cdef int make_room(void** items, uint32_t* capacity, size_t needed, size_t size) except -1
cdef void fit(void** items, uint32_t* capacity, uint32_t count, size_t size) noexcept


@cython.final
cdef class Buffer:
    cdef char* data
    cdef size_t length
    cdef size_t capacity

    cdef int grow(self, size_t needed) except -1
    cdef void clear(self) noexcept
    cdef bytes take(self)


cdef inline void fetch_bytes(const void* start, size_t size) noexcept:
    """Starts to bring these bytes into the processor's cache. They need not exist."""
    cdef size_t line = <size_t>start & ~<size_t>63
    while line < <size_t>start + size:
        prefetch_line(<const void*>line)
        line += 64


cdef inline char* extend(Buffer buffer, size_t count) except NULL:
    """Adds `count` bytes, for the caller to fill."""
    if buffer.length + count >= buffer.capacity:
        buffer.grow(buffer.length + count)
    buffer.length += count
    return buffer.data + buffer.length - count


cdef inline int append(Buffer buffer, const void* source, size_t count) except -1:
    if count:
        memcpy(extend(buffer, count), source, count)
    return 0
