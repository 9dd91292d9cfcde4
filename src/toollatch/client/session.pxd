from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

cimport toollatch.codec._http2 as h2
from toollatch.codec.span cimport Span


cdef class ClientStream:
    cdef Buffer request, reply  # each with its prefix
    cdef size_t sent
    cdef int32_t id
    cdef uint32_t reset_code
    cdef bytes status, http_status, details  # those headers' values, or empty

    cdef int begin(self) except -1
    cdef Span message(self) except *


@cython.final
cdef class ClientSession:
    cdef h2.session* session
    cdef bytes authorization
    cdef set open  # owns each stream at which the library points
    cdef list ended  # for the owner to take
    cdef bint takes_calls

    cdef int submit(self, ClientStream stream, bytes path, int64_t milliseconds) except -1
    cdef int cancel(self, ClientStream stream) except -1
    cdef int receive(self, const uint8_t* data, size_t size) except -1
    cdef int output(self, Buffer out) except -1
