"""Bytes that grow, and keep their memory from one request to the next."""

cimport cython
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memmove


@cython.final
cdef class Buffer:
    def __dealloc__(self):
        free(self.data)

    cdef char* reserve(self, size_t count) except NULL:
        """Room for `count` bytes after the end."""
        cdef size_t capacity = 2 * (self.size + count) + 64
        cdef char* grown
        if self.size + count >= self.capacity:
            grown = <char*>realloc(self.data, capacity)
            if grown == NULL:
                raise MemoryError()
            self.data, self.capacity = grown, capacity
        return self.data + self.size

    cdef char* extend(self, size_t count) except NULL:
        """Adds `count` bytes, for the caller to fill."""
        cdef char* added = self.reserve(count)
        self.size += count
        return added

    cdef int append(self, const char* data, size_t count) except -1:
        memcpy(self.extend(count), data, count)

    cdef void discard(self, size_t count) noexcept:
        """Drops bytes from the front."""
        self.size -= count
        if self.size:
            memmove(self.data, self.data + count, self.size)
