cimport toollatch.codec.nghttp2 as h2

cdef h2.mem ALLOCATOR
