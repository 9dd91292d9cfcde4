"""What both ends of unary gRPC over libnghttp2 need: a session, headers and message prefixes."""

from libc.stdint cimport UINT32_MAX, int32_t, uint8_t
from libc.string cimport memcmp, strlen

cimport toollatch.codec._http2 as h2

cdef enum:
    PREFIX_BYTES = 5  # before each message: a "compressed" flag and a big-endian length
    WRITE_BYTES = 256 << 10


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


cdef inline h2.session_callbacks* new_callbacks(
    h2.on_header_callback on_header,
    h2.on_data_chunk_recv_callback on_data,
    h2.on_frame_recv_callback on_frame_received,
    h2.on_stream_close_callback on_stream_close,
) except NULL:
    cdef h2.session_callbacks* callbacks = NULL
    check(h2.session_callbacks_new(&callbacks))
    h2.session_callbacks_set_on_header_callback(callbacks, on_header)
    h2.session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data)
    h2.session_callbacks_set_on_frame_recv_callback(callbacks, on_frame_received)
    h2.session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close)
    return callbacks


cdef class Session:
    """Owns the library's session, whose callbacks are given this object as their `owner`."""

    cdef h2.session* session

    def __dealloc__(self):
        if self.session != NULL:
            h2.session_del(self.session)

    cdef int start(self, h2.session_callbacks* callbacks, bint serving,
                   const h2.settings_entry* settings, size_t count, int32_t window) except -1:
        """Frees `callbacks`, which the session copies. `window` is the whole connection's."""
        cdef h2.option* options = NULL
        make = h2.session_server_new2 if serving else h2.session_client_new2
        try:
            check(h2.option_new(&options))
            h2.option_set_no_closed_streams(options, True)
            # Each end checks the headers that matter. The library's own checks would refuse a
            # socket's path as :authority, which grpc-java sends.
            h2.option_set_no_http_messaging(options, True)
            # An honest peer trips these guards when a burst of calls time out or are refused.
            # A cancelled call is bounded like any other, so they protect nothing.
            if h2.option_set_stream_reset_rate_limit != NULL:
                h2.option_set_stream_reset_rate_limit(options, UINT32_MAX, UINT32_MAX)
            if h2.option_set_glitch_rate_limit != NULL:
                h2.option_set_glitch_rate_limit(options, UINT32_MAX, UINT32_MAX)
            check(make(&self.session, callbacks, <void*>self, options))
        finally:
            h2.option_del(options)
            h2.session_callbacks_del(callbacks)
        check(h2.submit_settings(self.session, h2.FLAG_NONE, settings, count))
        check(h2.session_set_local_window_size(self.session, h2.FLAG_NONE, 0, window))

    cdef inline ssize_t add_frames(self, Buffer out) except? -902:
        """Adds what may be sent now, up to about WRITE_BYTES. Gives 0, or the library's error."""
        cdef const uint8_t* frame = NULL
        cdef ssize_t size
        while out.length < WRITE_BYTES:
            size = h2.session_mem_send(self.session, &frame)
            if size <= 0:
                return size
            append(out, frame, size)


cdef inline object find(h2.session* session, int32_t stream_id):
    """The object that stands for an open stream, or None."""
    cdef void* stream = h2.session_get_stream_user_data(session, stream_id)
    return None if stream == NULL else <object>stream


cdef inline h2.nv field(const char* name, const char* value) noexcept:
    """The library copies the value."""
    return h2.nv(<uint8_t*>name, <uint8_t*>value, strlen(name), strlen(value),
                 h2.NV_FLAG_NO_COPY_NAME)


cdef inline bint equals(const uint8_t* text, size_t length, const char* literal) noexcept:
    return length == strlen(literal) and memcmp(text, literal, length) == 0
