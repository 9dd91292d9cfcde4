cimport cython
from libc.stdint cimport int64_t, uint64_t

from toollatch.core.native.buffer cimport Buffer
from toollatch.store.sqlite.records cimport Head


cdef struct Times:
    int64_t newest
    int64_t oldest
    int64_t open_since


@cython.final
cdef class Block:
    cdef readonly bytes low
    cdef readonly int64_t id
    cdef object checksum
    cdef object summary_checksum
    cdef int64_t through
    cdef Times times  # with those of the pending heads, they bound its conversations'
    cdef int64_t since  # the number of the first entry that is pending; 0 for none
    cdef Buffer pending  # heads; of a subject's, the last counts
    cdef Buffer slots  # for each of them, its key's hash and its offset

    cdef Head* find_pending(self, const char* key, size_t size, uint64_t hashed, int most) noexcept


@cython.final
cdef class Index:
    cdef public object database
    cdef readonly list blocks
    cdef bytearray starts  # of their `low`s, side by side, so that a search stays in the cache
    cdef readonly object checksum
    cdef dict waiting  # the blocks with pending heads, as keys, the longest waiting first
    cdef list crowded
    cdef int64_t waiting_since
    cdef int64_t stuck_since  # the same, of the blocks that cannot be read
    cdef int64_t last_id
    cdef readonly bint dropped_bounds  # since the summaries were last written afresh

    cdef Py_ssize_t locate(self, const char* key, size_t size) noexcept
    cdef int place(self, Py_ssize_t first, Py_ssize_t end, list blocks) except -1
    cdef int put(self, const Head* head, uint64_t hashed) except -1
    cdef bytes stored(self, Block block)
    cdef bytes current(self, Block block)
    cdef int rewrite(self, Block block, bytes heads, int64_t end) except -1
    cdef int stop_waiting(self, Block block) except -1
    cdef Block write(self, int64_t id, bytes low, bytes high, bytes heads, int64_t end)
