@cython.final
cdef class Buffer:
    cdef char* data
    cdef size_t length
    cdef size_t capacity

    cdef int grow(self, size_t needed) except -1
    cdef void clear(self) noexcept
    cdef bytes take(self)


cdef inline char* extend(Buffer buffer, size_t count) except NULL:
    """Adds `count` bytes, for the caller to fill."""
    if buffer.length + count >= buffer.capacity:
        buffer.grow(buffer.length + count)
    buffer.length += count
    return buffer.data + buffer.length - count


cdef inline int append(Buffer buffer, const void* source, size_t count) except -1:
    if count:
        memcpy(extend(buffer, count), source, count)
