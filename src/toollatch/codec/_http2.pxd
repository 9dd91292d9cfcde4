# The part of libnghttp2 that we use, named as in nghttp2.h without the prefix. The functions are
# pointers that stay NULL until `library_missing()` has returned None. A test compiles every
# declaration here against the real header.

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

cdef enum:
    DATA = 0x00
    HEADERS = 0x01
    GOAWAY = 0x07

    FLAG_NONE = 0x00
    FLAG_END_STREAM = 0x01

    NV_FLAG_NO_COPY_NAME = 0x02

    DATA_FLAG_EOF = 0x01
    DATA_FLAG_NO_END_STREAM = 0x02

    SETTINGS_ENABLE_PUSH = 0x02
    SETTINGS_MAX_CONCURRENT_STREAMS = 0x03
    SETTINGS_INITIAL_WINDOW_SIZE = 0x04
    SETTINGS_MAX_HEADER_LIST_SIZE = 0x06
    SETTINGS_NO_RFC7540_PRIORITIES = 0x09

    NO_ERROR = 0x00
    REFUSED_STREAM = 0x07
    CANCEL = 0x08

# Opaque.
ctypedef void session
ctypedef void session_callbacks
ctypedef void option
ctypedef void priority_spec

ctypedef struct nv:
    uint8_t* name
    uint8_t* value
    size_t namelen
    size_t valuelen
    uint8_t flags

ctypedef struct settings_entry:
    int32_t settings_id
    uint32_t value

ctypedef struct frame_hd:
    size_t length
    int32_t stream_id
    uint8_t type
    uint8_t flags
    uint8_t reserved

# Only the library makes frames, so its other members are left out.
ctypedef union frame:
    frame_hd hd

ctypedef union data_source:
    int fd
    void* ptr

ctypedef ssize_t (*data_source_read_callback)(
    session*, int32_t, uint8_t*, size_t, uint32_t*, data_source*, void*) except -902

ctypedef struct data_provider:
    data_source source
    data_source_read_callback read_callback

# An exception in a callback returns -902 (ERR_CALLBACK_FAILURE), and is raised again by the
# `session_mem_recv` or `session_mem_send` that led to it.
ctypedef int (*on_begin_headers_callback)(session*, const frame*, void*) except -902
ctypedef int (*on_header_callback)(
    session*, const frame*, const uint8_t*, size_t, const uint8_t*, size_t, uint8_t,
    void*) except -902
ctypedef int (*on_data_chunk_recv_callback)(
    session*, uint8_t, int32_t, const uint8_t*, size_t, void*) except -902
ctypedef int (*on_frame_recv_callback)(session*, const frame*, void*) except -902
ctypedef int (*on_stream_close_callback)(session*, int32_t, uint32_t, void*) except -902

cdef int (*session_callbacks_new)(session_callbacks**) noexcept
cdef void (*session_callbacks_del)(session_callbacks*) noexcept
cdef void (*session_callbacks_set_on_begin_headers_callback)(
    session_callbacks*, on_begin_headers_callback) noexcept
cdef void (*session_callbacks_set_on_header_callback)(
    session_callbacks*, on_header_callback) noexcept
cdef void (*session_callbacks_set_on_data_chunk_recv_callback)(
    session_callbacks*, on_data_chunk_recv_callback) noexcept
cdef void (*session_callbacks_set_on_frame_recv_callback)(
    session_callbacks*, on_frame_recv_callback) noexcept
cdef void (*session_callbacks_set_on_stream_close_callback)(
    session_callbacks*, on_stream_close_callback) noexcept

cdef int (*option_new)(option**) noexcept
cdef void (*option_del)(option*) noexcept
cdef void (*option_set_no_closed_streams)(option*, int) noexcept
cdef void (*option_set_no_http_messaging)(option*, int) noexcept
# Each is NULL in a library so old that it has no such limit.
cdef void (*option_set_glitch_rate_limit)(option*, uint64_t, uint64_t) noexcept
cdef void (*option_set_stream_reset_rate_limit)(option*, uint64_t, uint64_t) noexcept

cdef int (*session_client_new2)(session**, const session_callbacks*, void*, const option*) noexcept
cdef int (*session_server_new2)(session**, const session_callbacks*, void*, const option*) noexcept
cdef void (*session_del)(session*) noexcept
cdef ssize_t (*session_mem_recv)(session*, const uint8_t*, size_t) except? -902
cdef ssize_t (*session_mem_send)(session*, const uint8_t**) except? -902
cdef int (*session_want_read)(session*) noexcept
cdef int (*session_want_write)(session*) noexcept
cdef void* (*session_get_stream_user_data)(session*, int32_t) noexcept
cdef int (*session_set_stream_user_data)(session*, int32_t, void*) noexcept
cdef int (*session_set_local_window_size)(session*, uint8_t, int32_t, int32_t) noexcept
cdef int32_t (*session_get_last_proc_stream_id)(session*) noexcept

cdef int32_t (*submit_request)(
    session*, const priority_spec*, const nv*, size_t, const data_provider*, void*) noexcept
cdef int (*submit_response)(session*, int32_t, const nv*, size_t, const data_provider*) noexcept
cdef int (*submit_trailer)(session*, int32_t, const nv*, size_t) noexcept
cdef int (*submit_rst_stream)(session*, uint8_t, int32_t, uint32_t) noexcept
cdef int (*submit_settings)(session*, uint8_t, const settings_entry*, size_t) noexcept
cdef int (*submit_goaway)(session*, uint8_t, int32_t, uint32_t, const uint8_t*, size_t) noexcept

cdef const char* (*strerror)(int) noexcept
