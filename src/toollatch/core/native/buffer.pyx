"""A growable run of bytes."""

from cpython.buffer cimport PyBuffer_FillInfo
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.ref cimport Py_DECREF

cdef size_t KEPT_BYTES = 8 << 20


@cython.final
cdef class Buffer:
    def __dealloc__(self):
        PyMem_Free(self.data)

    def __getbuffer__(self, Py_buffer* view, int flags):
        # Lets xxhash read the bytes in place. A view must not outlive the next write.
        Py_DECREF(view.obj)  # Cython has put None there, and the next line overwrites it
        PyBuffer_FillInfo(view, self, self.data, self.length, True, flags)

    cdef int grow(self, size_t needed) except -1:
        cdef size_t capacity = needed + needed // 2 + 256
        cdef char* moved = <char*>PyMem_Realloc(self.data, capacity)
        if moved == NULL:
            raise MemoryError
        self.data = moved
        self.capacity = capacity

    cdef void clear(self) noexcept:
        self.length = 0
        if self.capacity > KEPT_BYTES:
            PyMem_Free(self.data)
            self.data = NULL
            self.capacity = 0

    cdef bytes take(self):
        """The bytes so far, leaving the buffer empty."""
        cdef bytes taken = self.data[:self.length] if self.length else b""
        self.clear()
        return taken
