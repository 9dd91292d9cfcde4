"""Checked allocation of arrays that last. Free them with `PyMem_RawFree`.

They come from malloc. In Python's own pools, the holes that they leave would scatter every
request's short-lived objects over cold memory.
"""

cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void* container)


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
    needed += needed // (2 if needed < 128 else 4) + 1  # a small array is trimmed once it is cold
    cdef void* moved = PyMem_RawRealloc(items[0], needed * size) if needed < UINT32_MAX else NULL
    if moved == NULL:
        raise MemoryError
    items[0] = moved
    capacity[0] = needed


cdef void fit(void** items, uint32_t* capacity, uint32_t count, size_t size) noexcept:
    """Gives up a small array's spare room. It moves the array, as realloc would keep the room."""
    cdef void* moved = PyMem_RawMalloc(count * size) if 0 < count < capacity[0] <= 256 else NULL
    if moved != NULL:
        memcpy(moved, items[0], count * size)
        PyMem_RawFree(items[0])
        items[0] = moved
        capacity[0] = count


cdef list untracked_list():
    """One that the garbage collector never visits, for many items that can be in no cycle."""
    cdef list items = []
    PyObject_GC_UnTrack(<void*>items)
    return items
