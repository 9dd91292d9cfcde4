from libc.stdint cimport uint8_t


cdef struct Span:  # bytes that something else owns
    const uint8_t* at
    const uint8_t* end
