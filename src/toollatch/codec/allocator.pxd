cdef mem ALLOCATOR
