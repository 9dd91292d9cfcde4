cimport cython
from libc.stdint cimport uint32_t, uint64_t

from toollatch.core.buffer cimport Buffer


cdef struct Key:
    uint64_t low
    uint64_t high

cdef struct Argument:
    uint64_t name
    Key value

cdef struct ArgumentList:
    const Argument* items
    uint32_t count
    bint bad  # not a JSON object: the one item stands for the whole text
    bint several  # other forms follow the one that was written, each after a separator


cdef uint64_t hash_text(str text) except? 0
cdef uint64_t hash_name(str name) except? 0


@cython.final
cdef class Arguments:
    cdef ArgumentList found
    cdef object seed
    cdef Buffer items
    cdef Buffer canonical

    cpdef str read(self, str text)
    cdef int add_all(self, str text) except -1
    cdef int add(self, uint64_t name) except -1
