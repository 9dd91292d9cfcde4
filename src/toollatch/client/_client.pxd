"""What other extensions can use of this one."""

cimport cython
from libc.string cimport memcpy

include "toollatch/core/native/buffer.pxd"
