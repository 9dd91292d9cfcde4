"""libnghttp2's memory. It takes a dozen small blocks a call, which Python's allocator gives sooner.

That needs the GIL, and the library is only ever called with it held.
"""

ALLOCATOR = mem(NULL, allocate, release, allocate_zeroed, reallocate)


cdef void* allocate(size_t size, void* unused) noexcept:
    return PyMem_Malloc(size)


cdef void release(void* memory, void* unused) noexcept:
    PyMem_Free(memory)


cdef void* allocate_zeroed(size_t count, size_t size, void* unused) noexcept:
    return PyMem_Calloc(count, size)


cdef void* reallocate(void* memory, size_t size, void* unused) noexcept:
    return PyMem_Realloc(memory, size)
