"""What both ends of unary gRPC over libnghttp2 need: header fields, and a message's prefix."""

from libc.stdint cimport uint8_t
from libc.string cimport memcmp, strlen

cimport toollatch.codec._http2 as h2

cdef enum:
    PREFIX_BYTES = 5  # before each message: a "compressed" flag and a big-endian length


cdef inline void write_prefix(uint8_t* prefix, size_t length) noexcept:
    cdef int i
    prefix[0] = 0
    for i in range(1, PREFIX_BYTES):
        prefix[i] = <uint8_t>(length >> 8 * (PREFIX_BYTES - 1 - i))


cdef inline size_t length_in(const uint8_t* prefix) noexcept:
    cdef size_t length = 0
    cdef int i
    for i in range(1, PREFIX_BYTES):
        length = length << 8 | prefix[i]
    return length


cdef inline ssize_t check(ssize_t result) except -1:
    if result < 0:
        raise RuntimeError(f"libnghttp2: {h2.strerror(<int>result).decode()}")
    return result


cdef inline h2.nv field(bytes name, bytes value) except *:
    """The library copies it."""
    return h2.nv(<uint8_t*>name, <uint8_t*>value, len(name), len(value), h2.NV_FLAG_NONE)


cdef inline h2.nv constant_field(const char* name, const char* value) noexcept:
    """Both texts must last until the field is sent."""
    return h2.nv(<uint8_t*>name, <uint8_t*>value, strlen(name), strlen(value),
                 h2.NV_FLAG_NO_COPY_NAME | h2.NV_FLAG_NO_COPY_VALUE)


cdef inline bint equals(const uint8_t* text, size_t length, const char* literal) noexcept:
    return length == strlen(literal) and memcmp(text, literal, length) == 0
