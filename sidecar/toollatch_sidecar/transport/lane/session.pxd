from libc.stdint cimport int32_t, int64_t, uint8_t

cimport toollatch.codec.nghttp2 as h2
from toollatch_sidecar.transport.lane.budget cimport Account
from toollatch_sidecar.transport.lane.head cimport Head
from toollatch_sidecar.transport.lane.stream cimport Stream, Stage

cdef enum:
    CALL_OVERHEAD = 1024  # what a call costs beside its message, here and in the library
    WRITE_BYTES = 256 << 10
    # Output stops once it passes WRITE_BYTES, and the library makes no frame over 17 KiB.
    OUTBOX_BYTES = WRITE_BYTES + (64 << 10)


cdef class Outbox:
    cdef size_t used
    cdef uint8_t data[OUTBOX_BYTES]

    cdef uint8_t* extend(self, size_t size) except NULL


cdef class ServerSession:
    cdef h2.session* session
    cdef Head head
    cdef Account account
    cdef Outbox outbox
    cdef list calls  # owns each call that a stream's user data points to
    cdef list ready  # whole requests, oldest first; some may have been cancelled since
    cdef int64_t now
    cdef int32_t last_stream_id  # the last that may become a call

    cdef bint receive(self, const uint8_t* data, size_t size, int64_t now) except -1
    cdef size_t output(self) except? 0
    cdef int reply(self, Stream call, bytes message) except -1
    cdef int fail(self, Stream call, error) except -1
    cdef int go_away(self) except -1
    cdef bint finished(self) noexcept
    cdef void close(self) noexcept

    cdef Stream find(self, int32_t stream_id)
    cdef Stream begin(self, int32_t stream_id)
    cdef int end_request(self, Stream call) except -1
    cdef int forget(self, Stream call) except -1
    cdef void advance(self, Stream call, Stage stage, size_t held) noexcept
