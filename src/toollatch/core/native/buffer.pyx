"""Checked allocation, and a growable run of bytes."""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.mem cimport (
    PyMem_Free,
    PyMem_RawCalloc,
    PyMem_RawFree,
    PyMem_RawMalloc,
    PyMem_RawRealloc,
    PyMem_Realloc,
)
from cpython.ref cimport Py_DECREF
from libc.stdint cimport UINT32_MAX

cdef size_t KEPT_BYTES = 8 << 20


# Arrays that last come from malloc, and are freed with `PyMem_RawFree`. In Python's own pools,
# the holes that they leave would scatter every request's short-lived objects over cold memory.


cdef void* zeroed(size_t count, size_t size) except NULL:
    cdef void* items = PyMem_RawCalloc(count, size)
    if items == NULL:
        raise MemoryError
    return items


cdef void* duplicate(const void* items, size_t count, size_t size) except NULL:
    cdef void* copy = zeroed(count, size)
    if count:
        memcpy(copy, items, count * size)
    return copy


cdef int make_room(void** items, uint32_t* capacity, size_t needed, size_t size) except -1:
    """Grows an array to hold `needed` items."""
    if needed <= capacity[0]:
        return 0
    needed += needed if needed < 128 else needed // 4  # a small array is trimmed once it is cold
    cdef void* moved = PyMem_RawRealloc(items[0], needed * size) if needed < UINT32_MAX else NULL
    if moved == NULL:
        raise MemoryError
    items[0] = moved
    capacity[0] = needed
    return 0


cdef void fit(void** items, uint32_t* capacity, uint32_t count, size_t size) noexcept:
    """Gives up a small array's spare room. It moves the array, as realloc would keep the room."""
    cdef void* moved = PyMem_RawMalloc(count * size) if 0 < count < capacity[0] <= 256 else NULL
    if moved != NULL:
        memcpy(moved, items[0], count * size)
        PyMem_RawFree(items[0])
        items[0] = moved
        capacity[0] = count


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
        return 0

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
