"""What other extensions can use of this one."""

include "nghttp2.pxd"

cdef mem ALLOCATOR
