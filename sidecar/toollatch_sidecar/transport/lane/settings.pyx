"""How libnghttp2 is set up for a server that answers many small calls."""

cdef enum:
    MAX_STREAMS = 1024
    # Bytes leave the windows as they arrive and the quota bounds them, so these only have to be
    # wide enough that a sender never waits.
    STREAM_WINDOW = 1 << 20
    CONNECTION_WINDOW = 16 << 20


cdef int new_session(h2.session** session, h2.session_callbacks* callbacks, void* owner) except -1:
    """Makes a session, which the caller owns even if this fails, and queues its SETTINGS."""
    cdef h2.option* options = NULL
    cdef h2.session* made = NULL
    cdef h2.settings_entry[4] settings = [
        h2.settings_entry(h2.SETTINGS_MAX_CONCURRENT_STREAMS, MAX_STREAMS),
        h2.settings_entry(h2.SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW),
        h2.settings_entry(h2.SETTINGS_MAX_HEADER_LIST_SIZE, MAX_HEADER_BYTES),
        h2.settings_entry(h2.SETTINGS_NO_RFC7540_PRIORITIES, 1),
    ]
    check(h2.option_new(&options))
    try:
        h2.option_set_no_closed_streams(options, True)
        # `RequestHeaders` checks those that matter. The library's own checks would refuse a
        # socket's path as :authority, which grpc-java sends.
        h2.option_set_no_http_messaging(options, True)
        # An honest client trips these guards when a burst of its calls time out or are refused.
        # A cancelled call is bounded here like any other, so they protect nothing.
        if h2.option_set_stream_reset_rate_limit != NULL:
            h2.option_set_stream_reset_rate_limit(options, UINT32_MAX, UINT32_MAX)
        if h2.option_set_glitch_rate_limit != NULL:
            h2.option_set_glitch_rate_limit(options, UINT32_MAX, UINT32_MAX)
        check(h2.session_server_new3(&made, callbacks, owner, options, &ALLOCATOR))
    finally:
        h2.option_del(options)
    session[0] = made
    check(h2.submit_settings(made, h2.FLAG_NONE, settings, 4))
    check(h2.session_set_local_window_size(made, h2.FLAG_NONE, 0, CONNECTION_WINDOW))
    return 0
