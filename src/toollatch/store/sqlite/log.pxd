cimport cython
from libc.stdint cimport int64_t, uint64_t

from toollatch.core.native.buffer cimport Buffer
from toollatch.store.sqlite.index cimport Index
from toollatch.store.sqlite.records cimport Entry, Row


@cython.final
cdef class Log:
    cdef public object database
    cdef Index index
    cdef Buffer last  # the body of the last row
    cdef list unsaved  # the id and value of each row that was filled since `save`
    cdef Buffer hashes  # of the key that took each of the latest numbers, until the mark has them

    cdef Row* row(self) noexcept
    cdef Entry* reserve(self, size_t size) except NULL
    cdef int64_t enter(self, Entry* entry) except -1
    cdef int take_numbers(self, uint64_t hashed, size_t count) except -1
    cdef bytes row_with(self, int64_t number)
    cdef int shrink(self, bytes body) except -1
    cdef bytes sound_row_with(self, int64_t number)
