from libc.stdint cimport int64_t, uint8_t

from toollatch_sidecar.transport.lane.stream cimport Stream, Encoding


cdef class Route:
    cdef str name
    cdef bytes path
    cdef object handler


cdef class Router:
    cdef tuple routes
    cdef object authenticate

    cdef Route find(self, const uint8_t* path, size_t length)


cdef class Head:
    cdef Router router
    cdef Route route
    cdef bytes authorization
    cdef size_t size
    cdef int64_t timeout
    cdef Encoding encoding
    cdef bint is_post
    cdef bint is_grpc

    cdef void clear(self) noexcept
    cdef int add(self, const uint8_t* name, size_t name_length,
                 const uint8_t* value, size_t length) except -1
    cdef int apply(self, Stream call, int64_t now) except -1


cdef enum:
    MAX_HEADER_BYTES = 16 << 10
