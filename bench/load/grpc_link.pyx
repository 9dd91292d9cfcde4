"""Unary gRPC calls to the sidecar, over libnghttp2."""

from urllib.parse import unquote

from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memcmp, memcpy

cimport toollatch_sidecar.transport.lane.nghttp2 as h2

from bench.load.buffer cimport Span
from bench.load.fields cimport Field, begin_field, field_size, take_field
from bench.load.link cimport KINDS, QUERY, RECORD, Link, Request

from bench.load.script import LoadError
from toollatch_sidecar.transport.lane import library_missing

cdef enum:
    PREFIX = 5  # bytes before a message: a flag for compression, then its length
    BATCH = KINDS  # the last of PATHS
    PATH = 2  # its place among the headers

    # Field numbers in latch.proto. An Operation and its Result number their kinds alike.
    OPERATIONS = 1
    QUERY_KIND = 1
    ADMIT_KIND = 2
    RECORD_KIND = 3
    RUN_TO_RECORD = 3
    RECORDED_RUN = 1
    VERDICTS = 1
    VERDICT_TOOL = 1
    VERDICT_ALLOWED = 2
    VERDICT_RUN = 3

cdef tuple PATHS = tuple(
    f"/toollatch.v1.LatchService/{method}".encode()
    for method in ("Query", "Admit", "Admit", "Record", "Delete", "Batch")
)


cdef class GrpcLink(Link):
    cdef h2.session* session
    cdef h2.nv headers[7]
    cdef list header_texts  # owns what `headers` points at

    def __init__(self, connected, token=None):
        super().__init__(connected)
        if why := library_missing():
            raise LoadError(why)
        self.header_texts = [
            (b":method", b"POST"),
            (b":scheme", b"http"),
            (b":path", b""),
            (b":authority", b"localhost"),
            (b"content-type", b"application/grpc"),
            (b"te", b"trailers"),
        ]
        if token:
            self.header_texts.append((b"authorization", f"Bearer {token}".encode()))
        for i, (name, value) in enumerate(self.header_texts):
            self.headers[i] = _header(name, value)
        self._open_session()

    def __dealloc__(self):
        if self.session != NULL:
            h2.session_del(self.session)

    cdef int _open_session(self) except -1:
        cdef h2.session_callbacks* callbacks = NULL
        cdef h2.option* option = NULL
        try:
            _checked(h2.session_callbacks_new(&callbacks))
            _checked(h2.option_new(&option))
            h2.session_callbacks_set_on_header_callback(callbacks, _on_header)
            h2.session_callbacks_set_on_data_chunk_recv_callback(callbacks, _on_data)
            h2.session_callbacks_set_on_stream_close_callback(callbacks, _on_close)
            h2.option_set_no_closed_streams(option, True)
            h2.option_set_no_http_messaging(option, True)
            _checked(h2.session_client_new3(&self.session, callbacks, <void*>self, option, NULL))
        finally:
            h2.session_callbacks_del(callbacks)
            h2.option_del(option)
        # Replies are read as they come, so flow control should never hold the server back.
        cdef h2.settings_entry settings[2]
        settings[0] = h2.settings_entry(h2.SETTINGS_INITIAL_WINDOW_SIZE, 1 << 30)
        settings[1] = h2.settings_entry(h2.SETTINGS_NO_RFC7540_PRIORITIES, True)  # less upkeep
        _checked(h2.submit_settings(self.session, h2.FLAG_NONE, settings, 2))
        _checked(h2.session_set_local_window_size(self.session, h2.FLAG_NONE, 0, 1 << 30))

    cdef char* add_call(self, Request request, bytes template, Span run) except NULL:
        cdef size_t size = len(template) + (field_size(run.size) if request.kind == RECORD else 0)
        if request.body.size == 0:
            request.body.extend(PREFIX)
        if request.count > 1:
            begin_field(request.body, OPERATIONS, field_size(size))
            begin_field(request.body, _operation_field(request), size)
        cdef size_t start = request.body.size
        request.body.append(template, len(template))
        if request.kind == RECORD:
            begin_field(request.body, RUN_TO_RECORD, run.size)
            request.body.append(run.data, run.size)
        return request.body.data + start

    cdef int submit(self, Request request) except -1:
        cdef h2.data_provider provider
        provider.source.ptr = <void*>request
        provider.read_callback = _read_body
        _write_prefix(request.body.data, request.body.size - PREFIX)
        self.headers[PATH] = _header(b":path", PATHS[BATCH if request.count > 1 else request.kind])
        _checked(h2.submit_request(
            self.session, NULL, self.headers, len(self.header_texts), &provider, <void*>request
        ))

    cdef int produce(self) except -1:
        cdef const uint8_t* data
        cdef ssize_t size = _checked(h2.session_mem_send(self.session, &data))
        while size:
            self.outgoing.append(<const char*>data, size)
            size = _checked(h2.session_mem_send(self.session, &data))

    cdef int consume(self) except -1:
        _checked(
            h2.session_mem_recv(self.session, <uint8_t*>self.incoming.data, self.incoming.size)
        )
        self.incoming.size = 0

    cdef Span next_answer(self, Request request, Span* unread) except *:
        cdef char prefix[PREFIX]
        if unread.data == request.reply.data:
            _write_prefix(prefix, unread.size - PREFIX)
            if unread.size < PREFIX or memcmp(unread.data, prefix, PREFIX):
                raise LoadError("a reply was not one uncompressed message")
            unread[0] = Span(unread.data + PREFIX, unread.size - PREFIX)
        if request.count == 1:
            return unread[0]
        cdef Span result = take_field(unread).content
        cdef Field answer = take_field(&result)
        if answer.number != <size_t>_operation_field(request):
            problem = answer.content.data[:answer.content.size]
            raise LoadError(f"a call in a batch failed: {problem}")
        return answer.content

    cdef Span admitted_run(self, Span answer) except *:
        cdef Field verdict = take_field(&answer), field
        cdef Span run = Span(NULL, 0)
        cdef bint allowed = False
        while verdict.content.size:
            field = take_field(&verdict.content)
            if field.number == VERDICT_ALLOWED:
                allowed = field.integer
            elif field.number == VERDICT_RUN:
                run = field.content
            elif field.number != VERDICT_TOOL:
                return Span(NULL, 0)
        return run if allowed and verdict.number == VERDICTS and not answer.size else Span(NULL, 0)

    cdef Span recorded_run(self, Span answer) except *:
        cdef Field run = take_field(&answer)
        return run.content if run.number == RECORDED_RUN and not answer.size else Span(NULL, 0)


cdef inline int _operation_field(Request request) noexcept:
    if request.kind == QUERY:
        return QUERY_KIND
    return RECORD_KIND if request.kind == RECORD else ADMIT_KIND


cdef inline void _write_prefix(char* prefix, size_t size) noexcept:
    cdef int i
    prefix[0] = 0
    for i in range(1, PREFIX):
        prefix[i] = size >> 8 * (PREFIX - 1 - i) & 0xff


cdef inline h2.nv _header(bytes name, bytes value):
    return h2.nv(
        <uint8_t*><char*>name, <uint8_t*><char*>value, len(name), len(value),
        h2.NV_FLAG_NO_COPY_NAME | h2.NV_FLAG_NO_COPY_VALUE,
    )


cdef inline ssize_t _checked(ssize_t result) except -1:
    if result < 0:
        raise LoadError(f"HTTP/2 failed: {h2.strerror(result).decode()}")
    return result


cdef ssize_t _read_body(
    h2.session* session, int32_t stream, uint8_t* out, size_t room, uint32_t* flags,
    h2.data_source* source, void* link,
) except -902:
    cdef Request request = <Request>source.ptr
    cdef size_t size = min(room, request.body.size - request.progress)
    memcpy(out, request.body.data + request.progress, size)
    request.progress += size
    if request.progress == request.body.size:
        flags[0] |= h2.DATA_FLAG_EOF
    return size


cdef int _on_header(
    h2.session* session, const h2.frame* frame, const uint8_t* name, size_t name_size,
    const uint8_t* value, size_t size, uint8_t flags, void* link,
) except -902:
    if name_size < 5 or memcmp(name, b"grpc-", 5):
        return 0
    cdef void* request = h2.session_get_stream_user_data(session, frame.hd.stream_id)
    if request == NULL:
        return 0
    if name_size == 11 and memcmp(name, b"grpc-status", 11) == 0:
        (<Request>request).succeeded = size == 1 and value[0] == c"0"
    elif name_size == 12 and memcmp(name, b"grpc-message", 12) == 0:
        (<Request>request).problem = unquote(value[:size])
    return 0


cdef int _on_data(
    h2.session* session, uint8_t flags, int32_t stream, const uint8_t* data, size_t size,
    void* link,
) except -902:
    cdef Request request = <Request>h2.session_get_stream_user_data(session, stream)
    request.reply.append(<const char*>data, size)
    return 0


cdef int _on_close(
    h2.session* session, int32_t stream, uint32_t error, void* link,
) except -902:
    (<Link>link).answered.append(<Request>h2.session_get_stream_user_data(session, stream))
    return 0
