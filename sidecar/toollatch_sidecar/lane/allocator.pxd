cimport toollatch_sidecar.lane.nghttp2 as h2

cdef h2.mem ALLOCATOR
