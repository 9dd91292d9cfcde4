from libc.stdint cimport int32_t, int64_t, uint8_t

from toollatch.codec.framing cimport PREFIX_BYTES

cdef extern from "<stdint.h>":
    const int64_t NEVER "INT64_MAX"

cdef enum Encoding:
    IDENTITY
    DEFLATE
    GZIP
    UNSUPPORTED

cdef enum Stage:
    RECEIVING
    READY  # the request is whole, and no handler has seen it
    WORKING  # the handler's future is pending
    ANSWERED
    GONE  # the stream has closed


cdef class Stream:
    cdef int32_t stream_id
    cdef Py_ssize_t slot  # its place among the session's open calls
    cdef Stage stage
    cdef bint client_done
    cdef size_t held  # bytes charged to the connection's account

    cdef object handler
    cdef int64_t deadline
    cdef Encoding encoding

    cdef uint8_t prefix[PREFIX_BYTES]
    cdef size_t position  # bytes received so far, then bytes sent; the prefix counts
    cdef size_t length  # of the request's message, then of the reply's
    cdef bytes message
    cdef bytearray pieces

    cdef int receive(self, const uint8_t* data, size_t size) except -1
    cdef int read_prefix(self) except -1
    cdef int end_request(self) except -1
    cdef bytes take_request(self)
    cdef void drop_message(self) noexcept
    cdef int set_reply(self, bytes reply) except -1
    cdef size_t unsent(self) noexcept
    cdef void send(self, uint8_t* target, size_t size) noexcept
