"""Loads libnghttp2 at run time, so that installing toollatch does not need its headers."""

import sys


LIBRARY = "libnghttp2.14.dylib" if sys.platform == "darwin" else "libnghttp2.so.14"


def library_missing():
    """Loads the library, if need be. Gives None, or why HTTP/2 cannot be spoken natively here."""
    try:
        if strerror == NULL:  # the last to be bound
            _bind_all(_open(__file__ if _is_bundled() else LIBRARY))
    except OSError as error:
        return (
            f"cannot load libnghttp2 ({error}); "
            "install libnghttp2-14 (Debian, Ubuntu), libnghttp2 (Fedora) or nghttp2-libs (Alpine)"
        )
    return None


cdef bint _is_bundled() except -1:
    """In a wheel, this extension is linked to a copy of the library that comes with it."""
    return dlsym(_open(__file__), b"nghttp2_version") != NULL


cdef void* _open(str name) except NULL:
    cdef void* library = dlopen(name.encode(), RTLD_NOW)
    if library == NULL:
        raise OSError(dlerror().decode(errors="replace"))
    return library


cdef bint _find(void* library, void* pointer, str name) except -1:
    cdef void** function = <void**>pointer
    function[0] = dlsym(library, f"nghttp2_{name}".encode())
    return function[0] != NULL


cdef int _bind(void* library, void* pointer, str name) except -1:
    if not _find(library, pointer, name):
        raise OSError(f"it is too old to have nghttp2_{name}")


cdef int _bind_all(void* library) except -1:
    _bind(library, &session_callbacks_new, "session_callbacks_new")
    _bind(library, &session_callbacks_del, "session_callbacks_del")
    _bind(library, &session_callbacks_set_on_begin_headers_callback,
          "session_callbacks_set_on_begin_headers_callback")
    _bind(library, &session_callbacks_set_on_header_callback,
          "session_callbacks_set_on_header_callback")
    _bind(library, &session_callbacks_set_on_data_chunk_recv_callback,
          "session_callbacks_set_on_data_chunk_recv_callback")
    _bind(library, &session_callbacks_set_on_frame_recv_callback,
          "session_callbacks_set_on_frame_recv_callback")
    _bind(library, &session_callbacks_set_on_frame_send_callback,
          "session_callbacks_set_on_frame_send_callback")
    _bind(library, &session_callbacks_set_on_stream_close_callback,
          "session_callbacks_set_on_stream_close_callback")
    _bind(library, &session_callbacks_set_send_data_callback,
          "session_callbacks_set_send_data_callback")
    _bind(library, &option_new, "option_new")
    _bind(library, &option_del, "option_del")
    _bind(library, &option_set_no_closed_streams, "option_set_no_closed_streams")
    _bind(library, &option_set_no_http_messaging, "option_set_no_http_messaging")
    _bind(library, &option_set_peer_max_concurrent_streams,
          "option_set_peer_max_concurrent_streams")
    _find(library, &option_set_glitch_rate_limit, "option_set_glitch_rate_limit")
    _find(library, &option_set_stream_reset_rate_limit, "option_set_stream_reset_rate_limit")
    _bind(library, &session_client_new3, "session_client_new3")
    _bind(library, &session_server_new3, "session_server_new3")
    _bind(library, &session_del, "session_del")
    _bind(library, &session_mem_recv, "session_mem_recv")
    _bind(library, &session_mem_send, "session_mem_send")
    _bind(library, &session_want_read, "session_want_read")
    _bind(library, &session_want_write, "session_want_write")
    _bind(library, &session_get_stream_user_data, "session_get_stream_user_data")
    _bind(library, &session_set_stream_user_data, "session_set_stream_user_data")
    _bind(library, &session_set_local_window_size, "session_set_local_window_size")
    _bind(library, &session_get_last_proc_stream_id, "session_get_last_proc_stream_id")
    _bind(library, &submit_request, "submit_request")
    _bind(library, &submit_response, "submit_response")
    _bind(library, &submit_trailer, "submit_trailer")
    _bind(library, &submit_rst_stream, "submit_rst_stream")
    _bind(library, &submit_settings, "submit_settings")
    _bind(library, &submit_goaway, "submit_goaway")
    _bind(library, &strerror, "strerror")
