"""One unary call, and gRPC's framing of its two messages."""

cdef extern from "<stdint.h>":
    const int64_t NEVER "INT64_MAX"

cdef enum Stage:
    RECEIVING
    READY  # the request is whole, and no handler has seen it
    WORKING  # the handler's future is pending
    ANSWERED
    GONE  # the stream has closed

cdef size_t MAX_REQUEST = bounds.MAX_REQUEST_BYTES


@cython.final
@cython.freelist(256)
@cython.no_gc  # it never refers back to its connection
cdef class Stream:
    """Its session owns it until the stream closes; a handler's future may keep it, as GONE."""

    cdef int32_t stream_id
    cdef Stage stage
    cdef size_t held  # bytes that its session counts for it

    cdef size_t header_bytes
    cdef tuple route
    cdef bytes authorization
    cdef object signer
    cdef int64_t timeout, deadline
    cdef bint is_post, is_grpc
    cdef const char* http_status  # of an error

    cdef uint8_t prefix[PREFIX_BYTES]
    cdef size_t position  # bytes received so far, then bytes sent; the prefix counts
    cdef size_t length  # of the request's message, then of the reply's
    cdef bytes message
    cdef bytearray pieces

    def __cinit__(self):
        self.timeout = NEVER
        self.http_status = "200"

    cdef int receive(self, const uint8_t* data, size_t size) except -1:
        """Takes the next bytes of the request, however they were cut into frames."""
        cdef size_t head
        if self.position < PREFIX_BYTES:
            head = min(size, PREFIX_BYTES - self.position)
            memcpy(&self.prefix[self.position], data, head)
            self.position += head
            if self.position < PREFIX_BYTES:
                return 0
            self.read_prefix()
            data += head
            size -= head
        if size > PREFIX_BYTES + self.length - self.position:
            raise errors.Unimplemented("a unary call takes one message, and more followed it")
        self.position += size
        if size == self.length:
            self.message = data[:size]
        elif self.pieces is None:
            # Memory follows the bytes that came, not the length that was announced.
            self.pieces = bytearray(data[:size])
        else:
            self.pieces += data[:size]

    cdef int read_prefix(self) except -1:
        self.length = length_in(self.prefix)
        if self.prefix[0] > 1:
            raise Internal("the body is not a gRPC message: its first byte must be 0 or 1")
        if self.length > MAX_REQUEST:
            raise too_large()

    cdef int end_request(self) except -1:
        if self.position == 0:
            raise errors.Unimplemented("a unary call takes one message, and none came")
        if self.position != PREFIX_BYTES + self.length:
            raise Internal("the request ended in the middle of its message")

    cdef bytes take_request(self):
        cdef bytes request = bytes(self.pieces) if self.message is None else self.message
        self.drop_message()
        if self.prefix[0]:
            request = inflate(request, errors.Unimplemented)
        return request if self.signer is None else self.signer(request)

    cdef void drop_message(self) noexcept:
        self.message = None
        self.pieces = None

    cdef int set_reply(self, bytes reply) except -1:
        self.length = len(reply)
        self.message = reply
        self.position = 0
        write_prefix(self.prefix, self.length)

    cdef size_t unsent(self) noexcept:
        return PREFIX_BYTES + self.length - self.position

    cdef void send(self, uint8_t* target, size_t size) noexcept:
        """Copies out the next `size` bytes of the reply; at most `unsent()`."""
        cdef size_t head = 0
        if self.position < PREFIX_BYTES:
            head = min(size, PREFIX_BYTES - self.position)
            memcpy(target, &self.prefix[self.position], head)
        if size > head:
            memcpy(target + head,
                   PyBytes_AS_STRING(self.message) + (self.position + head - PREFIX_BYTES),
                   size - head)
        self.position += size


def inflate(bytes packed, unreadable):
    """Its first bytes tell gzip from deflate. `unreadable` is the class of error for all else."""
    inflater = zlib.decompressobj(zlib.MAX_WBITS + 32)
    with suppress(zlib.error):
        message = inflater.decompress(packed, MAX_REQUEST + 1)
        if len(message) > bounds.MAX_REQUEST_BYTES:
            raise too_large()
        if inflater.eof and not inflater.unused_data:
            return message
    raise unreadable("the message is damaged, or compressed with neither gzip nor deflate")


cdef object too_large():
    return InvalidArgument(f"the request is over {MAX_REQUEST >> 20} MiB: send less at once")
