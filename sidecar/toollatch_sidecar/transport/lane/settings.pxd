from libc.stdint cimport uint8_t
from libc.string cimport strlen

cimport toollatch_sidecar.transport.lane.nghttp2 as h2

cdef enum:
    MAX_STREAMS = 1024


cdef int new_session(h2.session** session, h2.session_callbacks* callbacks, void* owner) except -1


cdef inline ssize_t check(ssize_t result) except -1:
    if result < 0:
        raise RuntimeError(f"libnghttp2: {h2.strerror(<int>result).decode()}")
    return result


cdef inline h2.nv field(bytes name, bytes value) except *:
    return h2.nv(<uint8_t*>name, <uint8_t*>value, len(name), len(value), h2.NV_FLAG_NONE)


cdef inline h2.nv constant_field(const char* name, const char* value) noexcept:
    return h2.nv(<uint8_t*>name, <uint8_t*>value, strlen(name), strlen(value),
                 h2.NV_FLAG_NO_COPY_NAME | h2.NV_FLAG_NO_COPY_VALUE)
