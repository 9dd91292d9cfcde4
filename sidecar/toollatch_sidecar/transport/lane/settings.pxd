cimport toollatch.codec.nghttp2 as h2

cdef enum:
    MAX_STREAMS = 1024


cdef int new_session(h2.session** session, h2.session_callbacks* callbacks, void* owner) except -1
