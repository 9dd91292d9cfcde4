"""All that other extensions can use of the core."""

cimport cython
from cpython.mem cimport PyMem_RawFree
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

include "native/arrays.pxd"
include "native/bits.pxd"
include "native/buffer.pxd"
include "native/slots.pxd"
include "history/clock.pxd"
include "subject.pxd"
include "arguments/call.pxd"
include "compiled/listing.pxd"
include "requests.pxd"
include "answering.pxd"
