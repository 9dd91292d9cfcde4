"""The server's side of unary gRPC on one libnghttp2 session: bytes in, calls out, and back.

It does no I/O and runs no handler. The library's callbacks only note what happened and queue
frames, because the library must not be entered again from inside one.
"""

cdef enum:
    CALL_OVERHEAD = 1024  # what a call costs beside its message, here and in the library
    MAX_STREAMS = 1024
    # Bytes leave the windows as they arrive and the lane's limit bounds them, so these only have
    # to be wide enough that a sender never waits.
    STREAM_WINDOW = 1 << 20
    CONNECTION_WINDOW = 16 << 20

cdef h2.settings_entry[4] SETTINGS = [
    h2.settings_entry(h2.SETTINGS_MAX_CONCURRENT_STREAMS, MAX_STREAMS),
    h2.settings_entry(h2.SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW),
    h2.settings_entry(h2.SETTINGS_MAX_HEADER_LIST_SIZE, MAX_HEADER_BYTES),
    h2.settings_entry(h2.SETTINGS_NO_RFC7540_PRIORITIES, 1),
]
cdef h2.nv[2] REPLY_HEADERS
REPLY_HEADERS[0] = field(":status", "200")
REPLY_HEADERS[1] = field("content-type", "application/grpc")
cdef h2.nv OK_TRAILER = field("grpc-status", "0")


@cython.final
cdef class ServerSession(Session):
    """Its connection owns it. It owns each open `Stream`."""

    cdef LaneState lane
    cdef Stream arriving  # takes the header block now being read: blocks never interleave
    cdef set calls  # owns each call that a stream's user data points to
    cdef list ready  # whole requests, oldest first; some may have been cancelled since
    cdef size_t held  # its share of the lane's buffered bytes
    cdef size_t replies  # the part of that which is its calls' answers
    cdef int64_t now
    cdef int32_t last_stream_id  # the last that may become a call

    def __cinit__(self, LaneState lane not None):
        self.lane = lane
        self.calls = set()
        self.ready = []
        self.last_stream_id = INT32_MAX
        callbacks = new_callbacks(on_header, on_data, on_frame_received, on_stream_close)
        h2.session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers)
        self.start(callbacks, True, SETTINGS, len(SETTINGS), CONNECTION_WINDOW)

    cdef bint receive(self, const uint8_t* data, size_t size, int64_t now) except -1:
        """Gives False if the peer does not speak HTTP/2, or floods. Lesser faults get a frame."""
        self.now = now
        return h2.session_mem_recv(self.session, data, size) >= 0

    cdef int reply(self, Stream call, bytes message) except -1:
        cdef h2.data_provider body
        call.set_reply(message)
        self.advance(call, Stage.ANSWERED, CALL_OVERHEAD + call.length)
        body.source.ptr = <void*>call
        body.read_callback = read_reply
        check(h2.submit_response(self.session, call.stream_id, REPLY_HEADERS, 2, &body))

    cdef int fail(self, Stream call, error) except -1:
        """Answers with headers alone."""
        cdef h2.nv[5] fields
        status = as_status(error)
        code = b"%d" % status.code
        text = percent_encoded(str(status)).strip().encode()  # HTTP/2 forbids outer spaces
        fields[0] = field(":status", call.http_status)
        fields[1] = REPLY_HEADERS[1]
        fields[2] = field("grpc-accept-encoding", "identity,deflate,gzip")
        fields[3] = field("grpc-status", code)
        fields[4] = field("grpc-message", text)
        check(h2.submit_response(self.session, call.stream_id, fields, len(fields), NULL))
        call.drop_message()
        self.advance(call, Stage.ANSWERED, CALL_OVERHEAD + len(text))

    cdef int go_away(self) except -1:
        """Lets the calls that have begun finish, and tells the client to retry later ones."""
        cdef int32_t last = h2.session_get_last_proc_stream_id(self.session)
        self.last_stream_id = last
        check(h2.submit_goaway(self.session, h2.FLAG_NONE, last, h2.NO_ERROR, NULL, 0))

    cdef bint finished(self) noexcept:
        return not h2.session_want_read(self.session) and not h2.session_want_write(self.session)

    cdef void close(self):
        """Frees everything now. No other method may be called afterwards."""
        h2.session_del(self.session)
        self.session = NULL
        for call in list(self.calls):
            self.forget(call)
        self.hold(-<Py_ssize_t>self.held)
        self.ready = None

    cdef Stream begin(self, int32_t stream_id):
        cdef Stream call = self.arriving
        call.stream_id = stream_id
        self.calls.add(call)
        check(h2.session_set_stream_user_data(self.session, stream_id, <void*>call))
        self.advance(call, Stage.RECEIVING, CALL_OVERHEAD)
        try:
            end_headers(self.lane, call, self.now)
        except Exception as error:
            self.fail(call, error)
        return call

    cdef int end_request(self, Stream call) except -1:
        if call.stage != Stage.RECEIVING:
            return 0
        try:
            call.end_request()
        except Exception as error:
            return self.fail(call, error)
        call.stage = Stage.READY
        self.ready.append(call)

    cdef int forget(self, Stream call) except -1:
        self.calls.remove(call)
        call.drop_message()
        self.advance(call, Stage.GONE, 0)

    cdef void advance(self, Stream call, Stage stage, size_t held) noexcept:
        """Moves a call to a stage in which it holds `held` bytes, and counts them."""
        if call.stage == Stage.ANSWERED:
            self.replies -= call.held
        if stage == Stage.ANSWERED:
            self.replies += held
        self.hold(held - call.held)
        call.stage = stage
        call.held = held

    cdef inline void hold(self, Py_ssize_t change) noexcept:
        """A negative change gives bytes back."""
        self.held += change
        self.lane.buffered += change


cdef int on_begin_headers(h2.session* session, const h2.frame* frame, void* owner) except -902:
    (<ServerSession>owner).arriving = Stream.__new__(Stream)
    return 0


cdef int on_header(h2.session* session, const h2.frame* frame,
                   const uint8_t* name, size_t name_length,
                   const uint8_t* value, size_t length, uint8_t flags, void* owner) except -902:
    return add_header((<ServerSession>owner).lane, (<ServerSession>owner).arriving,
                      name, name_length, value, length)


cdef int on_data(h2.session* session, uint8_t flags, int32_t stream_id,
                 const uint8_t* data, size_t size, void* owner) except -902:
    cdef ServerSession self = <ServerSession>owner
    cdef Stream call = <Stream>find(session, stream_id)
    if call is None or call.stage != Stage.RECEIVING:
        return 0
    try:
        call.receive(data, size)
    except Exception as error:
        return self.fail(call, error)
    self.advance(call, Stage.RECEIVING, call.held + size)
    return 0


cdef int on_frame_received(h2.session* session, const h2.frame* frame, void* owner) except -902:
    cdef ServerSession self = <ServerSession>owner
    cdef Stream call
    if frame.hd.type != h2.HEADERS and frame.hd.type != h2.DATA:
        return 0
    call = <Stream>find(session, frame.hd.stream_id)
    # The client retries a stream that GOAWAY leaves out, so such a stream must never run.
    if call is None and frame.hd.type == h2.HEADERS and frame.hd.stream_id <= self.last_stream_id:
        call = self.begin(frame.hd.stream_id)
    if call is not None and frame.hd.flags & h2.FLAG_END_STREAM:
        self.end_request(call)
    return 0


cdef ssize_t read_reply(h2.session* session, int32_t stream_id, uint8_t* target, size_t room,
                        uint32_t* flags, h2.data_source* source, void* owner) except -902:
    cdef Stream call = <Stream>source.ptr
    cdef size_t size = min(room, call.unsent())
    call.send(target, size)
    if not call.unsent():
        flags[0] |= h2.DATA_FLAG_EOF | h2.DATA_FLAG_NO_END_STREAM
        check(h2.submit_trailer(session, stream_id, &OK_TRAILER, 1))
    return size


cdef int on_stream_close(h2.session* session, int32_t stream_id, uint32_t error_code,
                         void* owner) except -902:
    cdef Stream call = <Stream>find(session, stream_id)
    return 0 if call is None else (<ServerSession>owner).forget(call)
