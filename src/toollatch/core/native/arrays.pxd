cdef extern from *:
    void prefetch_line "__builtin_prefetch" (const void* address) noexcept nogil


cdef void* zeroed(size_t count, size_t size) except NULL


cdef inline void fetch_bytes(const void* start, size_t size) noexcept:
    """Starts to bring these bytes into the processor's cache. They need not exist."""
    cdef size_t line = <size_t>start & ~<size_t>63
    while line < <size_t>start + size:
        prefetch_line(<const void*>line)
        line += 64
