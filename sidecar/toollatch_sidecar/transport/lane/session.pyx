"""The server's side of unary gRPC on one libnghttp2 session: bytes in, calls out, and back.

It does no I/O and runs no handler. The library's callbacks only note what happened and queue
frames, because the library must not be entered again from inside one.
"""

cdef enum:
    CALL_OVERHEAD = 1024  # what a call costs beside its message, here and in the library
    WRITE_BYTES = 256 << 10
    # Output stops once it passes WRITE_BYTES, and the library makes no frame over 17 KiB.
    OUTBOX_BYTES = WRITE_BYTES + (64 << 10)
    FRAME_HEADER_BYTES = 9

cdef h2.nv[2] REPLY_HEADERS
REPLY_HEADERS[0] = constant_field(":status", "200")
REPLY_HEADERS[1] = constant_field("content-type", "application/grpc")
cdef h2.nv OK_TRAILER = constant_field("grpc-status", "0")


@cython.final
cdef class Outbox:
    """Gathers frames into one write. The lane owns one: it is empty between writes."""

    cdef size_t used
    cdef uint8_t data[OUTBOX_BYTES]

    cdef uint8_t* extend(self, size_t size) except NULL:
        if size > OUTBOX_BYTES - self.used:
            raise BufferError("libnghttp2 made a frame larger than its documented limit")
        self.used += size
        return &self.data[self.used - size]


@cython.final
cdef class ServerSession:
    """Owns the library's session, and each open `Stream`, at which the library only points.

    Its connection owns it, and the account. The outbox is the lane's.
    """

    cdef h2.session* session
    cdef RequestHeaders headers
    cdef Account account
    cdef Outbox outbox
    cdef list calls  # owns each call that a stream's user data points to
    cdef list ready  # whole requests, oldest first; some may have been cancelled since
    cdef int64_t now
    cdef int32_t last_stream_id  # the last that may become a call

    def __cinit__(self, Router router not None, Account account not None, Outbox outbox not None):
        cdef h2.session_callbacks* callbacks = NULL
        self.headers = RequestHeaders(router)
        self.account = account
        self.outbox = outbox
        self.calls = []
        self.ready = []
        self.last_stream_id = INT32_MAX
        check(h2.session_callbacks_new(&callbacks))
        try:
            h2.session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers)
            h2.session_callbacks_set_on_header_callback(callbacks, on_header)
            h2.session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data)
            h2.session_callbacks_set_on_frame_recv_callback(callbacks, on_frame_received)
            h2.session_callbacks_set_send_data_callback(callbacks, send_reply)
            h2.session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent)
            h2.session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close)
            new_session(&self.session, callbacks, <void*>self)
        finally:
            h2.session_callbacks_del(callbacks)

    def __dealloc__(self):
        if self.session != NULL:
            h2.session_del(self.session)

    cdef bint receive(self, const uint8_t* data, size_t size, int64_t now) except -1:
        """Gives False if the peer does not speak HTTP/2, or floods. Lesser faults get a frame."""
        self.now = now
        return h2.session_mem_recv(self.session, data, size) >= 0

    cdef size_t output(self) except? 0:
        """Puts up to about WRITE_BYTES of frames in the outbox, and gives their size."""
        cdef const uint8_t* frame = NULL
        cdef ssize_t size
        self.outbox.used = 0
        while self.outbox.used < WRITE_BYTES:
            size = check(h2.session_mem_send(self.session, &frame))
            if size == 0:
                break
            memcpy(self.outbox.extend(size), frame, size)
        return self.outbox.used

    cdef int reply(self, Stream call, bytes message) except -1:
        cdef h2.data_provider body
        call.set_reply(message)
        self.advance(call, Stage.ANSWERED, CALL_OVERHEAD + call.length)
        body.source.ptr = <void*>call
        body.read_callback = measure_reply
        check(h2.submit_response(self.session, call.stream_id, REPLY_HEADERS, 2, &body))
        return 0

    cdef int fail(self, Stream call, error) except -1:
        cdef list headers = error_headers(error)
        cdef size_t i, held = CALL_OVERHEAD
        cdef h2.nv* fields = <h2.nv*>PyMem_Malloc(len(headers) * sizeof(h2.nv))
        if fields == NULL:
            raise MemoryError()
        try:
            for i, (name, value) in enumerate(headers):
                fields[i] = field(name, value)
                held += fields[i].valuelen
            check(h2.submit_response(self.session, call.stream_id, fields, len(headers), NULL))
        finally:
            PyMem_Free(fields)
        call.drop_message()
        self.advance(call, Stage.ANSWERED, held)
        return 0

    cdef int go_away(self) except -1:
        """Lets the calls that have begun finish, and tells the client to retry later ones."""
        cdef int32_t last = h2.session_get_last_proc_stream_id(self.session)
        self.last_stream_id = last
        check(h2.submit_goaway(self.session, h2.FLAG_NONE, last, h2.NO_ERROR, NULL, 0))
        return 0

    cdef bint finished(self) noexcept:
        return not h2.session_want_read(self.session) and not h2.session_want_write(self.session)

    cdef void close(self) noexcept:
        """Frees everything now. No other method may be called afterwards."""
        h2.session_del(self.session)
        self.session = NULL
        for call in self.calls:
            (<Stream>call).drop_message()
            self.advance(<Stream>call, Stage.GONE, 0)
        self.calls = self.ready = None

    cdef Stream find(self, int32_t stream_id):
        cdef void* call = h2.session_get_stream_user_data(self.session, stream_id)
        return None if call == NULL else <Stream>call

    cdef Stream begin(self, int32_t stream_id):
        cdef Stream call = Stream.__new__(Stream)
        call.stream_id = stream_id
        call.slot = len(self.calls)
        self.calls.append(call)
        check(h2.session_set_stream_user_data(self.session, stream_id, <void*>call))
        self.advance(call, Stage.RECEIVING, CALL_OVERHEAD)
        try:
            self.headers.apply(call, self.now)
        except Exception as error:
            self.fail(call, error)
        return call

    cdef int end_request(self, Stream call) except -1:
        call.client_done = True
        if call.stage != Stage.RECEIVING:
            return 0
        try:
            call.end_request()
        except Exception as error:
            return self.fail(call, error)
        call.stage = Stage.READY
        self.ready.append(call)
        return 0

    cdef int forget(self, Stream call) except -1:
        cdef Stream last = <Stream>self.calls.pop()
        if last is not call:
            last.slot = call.slot
            self.calls[call.slot] = last
        call.drop_message()
        self.advance(call, Stage.GONE, 0)
        return 0

    cdef void advance(self, Stream call, Stage stage, size_t held) noexcept:
        """Moves a call to a stage in which it holds `held` bytes, and keeps the account."""
        if call.stage == Stage.ANSWERED:
            self.account.add_replies(-<Py_ssize_t>call.held)
        else:
            self.account.add_requests(-<Py_ssize_t>call.held)
        if stage == Stage.ANSWERED:
            self.account.add_replies(held)
        else:
            self.account.add_requests(held)
        call.stage = stage
        call.held = held


cdef int on_begin_headers(h2.session* session, const h2.frame* frame, void* owner) except -902:
    (<ServerSession>owner).headers.clear()
    return 0


cdef int on_header(h2.session* session, const h2.frame* frame,
                   const uint8_t* name, size_t name_length,
                   const uint8_t* value, size_t length, uint8_t flags, void* owner) except -902:
    return (<ServerSession>owner).headers.add(name, name_length, value, length)


cdef int on_data(h2.session* session, uint8_t flags, int32_t stream_id,
                 const uint8_t* data, size_t size, void* owner) except -902:
    cdef ServerSession self = <ServerSession>owner
    cdef Stream call = self.find(stream_id)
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
    call = self.find(frame.hd.stream_id)
    # The client retries a stream that GOAWAY leaves out, so such a stream must never run.
    if call is None and frame.hd.type == h2.HEADERS and frame.hd.stream_id <= self.last_stream_id:
        call = self.begin(frame.hd.stream_id)
    if call is not None and frame.hd.flags & h2.FLAG_END_STREAM:
        self.end_request(call)
    return 0


cdef ssize_t measure_reply(h2.session* session, int32_t stream_id, uint8_t* unused, size_t room,
                           uint32_t* flags, h2.data_source* source, void* owner) except -902:
    cdef size_t unsent = (<Stream>source.ptr).unsent()
    flags[0] |= h2.DATA_FLAG_NO_COPY
    if unsent > room:
        return room
    flags[0] |= h2.DATA_FLAG_EOF | h2.DATA_FLAG_NO_END_STREAM
    check(h2.submit_trailer(session, stream_id, &OK_TRAILER, 1))
    return unsent


cdef int send_reply(h2.session* session, h2.frame* frame, const uint8_t* header, size_t size,
                    h2.data_source* source, void* owner) except -902:
    cdef Outbox outbox = (<ServerSession>owner).outbox
    cdef uint8_t* target = outbox.extend(FRAME_HEADER_BYTES + size)
    memcpy(target, header, FRAME_HEADER_BYTES)
    (<Stream>source.ptr).send(target + FRAME_HEADER_BYTES, size)
    return h2.ERR_PAUSE if outbox.used >= WRITE_BYTES else 0


cdef int on_frame_sent(h2.session* session, const h2.frame* frame, void* owner) except -902:
    cdef Stream call
    if frame.hd.type != h2.HEADERS or not frame.hd.flags & h2.FLAG_END_STREAM:
        return 0
    call = (<ServerSession>owner).find(frame.hd.stream_id)
    # Stops a client that is still sending. Queued any sooner, it would displace the status.
    if call is not None and not call.client_done:
        check(h2.submit_rst_stream(session, h2.FLAG_NONE, call.stream_id, h2.NO_ERROR))
    return 0


cdef int on_stream_close(h2.session* session, int32_t stream_id, uint32_t error_code,
                         void* owner) except -902:
    cdef Stream call = (<ServerSession>owner).find(stream_id)
    return 0 if call is None else (<ServerSession>owner).forget(call)
