"""What both ends of unary gRPC over libnghttp2 need: a session, headers and message prefixes."""

from libc.stdint cimport UINT32_MAX, uint8_t
from libc.string cimport memcmp, strlen

cimport toollatch.codec._http2 as h2

cdef enum:
    PREFIX_BYTES = 5  # before each message: a "compressed" flag and a big-endian length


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


cdef inline h2.session* new_session(h2.session_callbacks* callbacks, void* owner,
                                    bint serving) except NULL:
    """Frees `callbacks`, which the session copies."""
    cdef h2.option* options = NULL
    cdef h2.session* made = NULL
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
        check(make(&made, callbacks, owner, options))
    finally:
        h2.option_del(options)
        h2.session_callbacks_del(callbacks)
    return made


cdef inline h2.nv field(const char* name, const char* value) noexcept:
    """The library copies the value."""
    return h2.nv(<uint8_t*>name, <uint8_t*>value, strlen(name), strlen(value),
                 h2.NV_FLAG_NO_COPY_NAME)


cdef inline h2.nv constant_field(const char* name, const char* value) noexcept:
    """Both texts must last until the field is sent."""
    return h2.nv(<uint8_t*>name, <uint8_t*>value, strlen(name), strlen(value),
                 h2.NV_FLAG_NO_COPY_NAME | h2.NV_FLAG_NO_COPY_VALUE)


cdef inline bint equals(const uint8_t* text, size_t length, const char* literal) noexcept:
    return length == strlen(literal) and memcmp(text, literal, length) == 0
