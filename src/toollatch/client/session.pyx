"""The client's side of unary gRPC on one libnghttp2 session: calls in, bytes out, and back.

It does no I/O. The library's callbacks only note what happened, because the library must not be
entered again from inside one.
"""

cdef enum:
    WINDOW = 1 << 30  # replies are read as they come, so flow control need hold nothing back
    MOST_MILLISECONDS = 99_999_999  # grpc-timeout has eight digits

cdef h2.settings_entry[3] SETTINGS = [
    h2.settings_entry(h2.SETTINGS_ENABLE_PUSH, 0),
    h2.settings_entry(h2.SETTINGS_INITIAL_WINDOW_SIZE, WINDOW),
    h2.settings_entry(h2.SETTINGS_NO_RFC7540_PRIORITIES, 1),
]

# What gRPC makes of a reply that has no status of its own, as from a proxy.
HTTP_STATUSES = {
    "400": errors.Internal.code,
    "401": errors.Unauthenticated.code,
    "403": errors.PermissionDenied.code,
    "404": errors.Unimplemented.code,
    **dict.fromkeys(("429", "502", "503", "504"), errors.Unavailable.code),
}


cdef class ClientStream:
    """Owns one call's two messages."""

    cdef Buffer request, reply  # each with its prefix
    cdef size_t sent
    cdef int32_t id
    cdef uint32_t reset_code
    cdef bytes status, http_status, details  # those headers' values, or empty

    def __cinit__(self):
        self.request, self.reply = Buffer.__new__(Buffer), Buffer.__new__(Buffer)
        extend(self.request, PREFIX_BYTES)
        self.status = self.http_status = self.details = b""

    cdef bytes message(self):
        """The reply of a call that has ended, or raises `CallFailed`."""
        cdef const uint8_t* data = <uint8_t*>self.reply.data
        cdef size_t length = self.reply.length
        if self.status != b"0":
            raise failure_of(self)
        if length < PREFIX_BYTES or data[0] or length_in(data) != length - PREFIX_BYTES:
            raise CallFailed("its reply was not one uncompressed message", errors.Internal.code)
        return data[PREFIX_BYTES:length]


cdef object failure_of(ClientStream stream):
    from urllib.parse import unquote  # slower to import than all of this client

    if len(stream.status) <= 3 and stream.status.isdigit():
        code = int(stream.status)
        return CallFailed(unquote(stream.details) or f"status {code}", code)
    if stream.reset_code == h2.REFUSED_STREAM:
        return CallFailed("it takes no more calls on this connection", sent=False)
    if stream.reset_code == h2.CANCEL:
        return CallFailed("it cancelled the call", CANCELLED)
    if stream.reset_code or not stream.http_status:
        return CallFailed(f"it reset the call, with code {stream.reset_code}", errors.Internal.code)
    shown = stream.http_status[:3].decode(errors="replace")
    code = HTTP_STATUSES.get(shown, errors.LatchError.code)
    return CallFailed(f"it answered HTTP {shown}, with no gRPC status", code)


@cython.final
cdef class ClientSession(Session):
    """Owns each stream from `submit` until it is in `ended`.

    After an error from `receive` or `output`, it can only be dropped.
    """

    cdef bytes authorization
    cdef set open  # owns each stream at which the library points
    cdef list ended  # for the owner to take
    cdef bint takes_calls

    def __cinit__(self):
        if (why := library_missing()) is not None:
            raise OSError(why)
        self.open, self.ended = set(), []
        self.takes_calls = True
        callbacks = new_callbacks(on_header, on_data, on_frame_received, on_stream_close)
        self.start(callbacks, False, SETTINGS, len(SETTINGS), WINDOW)

    cdef int submit(self, ClientStream stream, bytes path, int64_t milliseconds) except -1:
        """With 0 milliseconds, the server is told of no deadline."""
        cdef size_t count = 6
        cdef h2.nv[8] fields
        cdef h2.data_provider body
        fields[0] = field(":method", "POST")
        fields[1] = field(":scheme", "http")
        fields[2] = field(":path", path)
        fields[3] = field(":authority", "localhost")
        fields[4] = field("content-type", "application/grpc")
        fields[5] = field("te", "trailers")
        if 0 < milliseconds <= MOST_MILLISECONDS:
            timeout = f"{milliseconds}m".encode()
            fields[count] = field("grpc-timeout", timeout)
            count += 1
        if self.authorization is not None:
            fields[count] = field("authorization", self.authorization)
            count += 1
        write_prefix(<uint8_t*>stream.request.data, stream.request.length - PREFIX_BYTES)
        body.source.ptr = <void*>stream
        body.read_callback = read_request
        self.open.add(stream)
        stream.id = h2.submit_request(self.session, NULL, fields, count, &body, <void*>stream)
        check(stream.id)
        if stream.id == INT32_MAX:
            self.takes_calls = False

    cdef int cancel(self, ClientStream stream) except -1:
        check(h2.submit_rst_stream(self.session, h2.FLAG_NONE, stream.id, h2.CANCEL))

    cdef int receive(self, const uint8_t* data, size_t size) except -1:
        if h2.session_mem_recv(self.session, data, size) < 0:
            raise CallFailed("it does not speak HTTP/2")

    cdef int output(self, Buffer out) except -1:
        cdef ssize_t error = self.add_frames(out)
        if error:
            raise CallFailed(f"HTTP/2 failed: {h2.strerror(<int>error).decode()}")
        if not h2.session_want_read(self.session):  # it has given up on the server
            self.takes_calls = False
            if self.open:
                raise CallFailed("it does not speak HTTP/2 in clear text: does it want TLS?")


cdef ssize_t read_request(h2.session* session, int32_t stream_id, uint8_t* target, size_t room,
                          uint32_t* flags, h2.data_source* source, void* owner) except -902:
    cdef ClientStream stream = <ClientStream>source.ptr
    cdef size_t size = min(room, stream.request.length - stream.sent)
    memcpy(target, stream.request.data + stream.sent, size)
    stream.sent += size
    if stream.sent == stream.request.length:
        flags[0] |= h2.DATA_FLAG_EOF
    return size


cdef int on_header(h2.session* session, const h2.frame* frame,
                   const uint8_t* name, size_t name_length,
                   const uint8_t* value, size_t length, uint8_t flags, void* owner) except -902:
    cdef ClientStream stream = <ClientStream>find(session, frame.hd.stream_id)
    if stream is None:
        return 0
    if equals(name, name_length, "grpc-status"):
        stream.status = value[:length]
    elif equals(name, name_length, ":status"):
        stream.http_status = value[:length]
    elif equals(name, name_length, "grpc-message"):
        stream.details = value[:length]
    return 0


cdef int on_data(h2.session* session, uint8_t flags, int32_t stream_id,
                 const uint8_t* data, size_t size, void* owner) except -902:
    cdef ClientStream stream = <ClientStream>find(session, stream_id)
    return 0 if stream is None else append(stream.reply, data, size)


cdef int on_frame_received(h2.session* session, const h2.frame* frame, void* owner) except -902:
    cdef ClientStream stream
    if frame.hd.type == h2.GOAWAY:
        (<ClientSession>owner).takes_calls = False
    elif frame.hd.type == h2.HEADERS and frame.hd.flags & h2.FLAG_END_STREAM:
        stream = <ClientStream>find(session, frame.hd.stream_id)
        if stream is not None and stream.sent < stream.request.length:
            (<ClientSession>owner).cancel(stream)  # it is answered, so the rest is not wanted
    return 0


cdef int on_stream_close(h2.session* session, int32_t stream_id, uint32_t error_code,
                         void* owner) except -902:
    cdef ClientStream stream = <ClientStream>find(session, stream_id)
    if stream is not None:
        stream.reset_code = error_code
        (<ClientSession>owner).ended.append(stream)
        (<ClientSession>owner).open.remove(stream)
    return 0
