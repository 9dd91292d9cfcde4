cimport toollatch_sidecar.transport.lane.nghttp2 as h2

cdef h2.mem ALLOCATOR
