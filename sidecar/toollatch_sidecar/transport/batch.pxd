cimport cython

from toollatch.core.native.buffer cimport Buffer
from toollatch.core.requests cimport Request


@cython.final
cdef class Results:
    cdef Buffer written  # the results so far, in the order in which they were decided
    cdef size_t promised  # bytes that the reply needs so far
    cdef bint full


@cython.final
cdef class Operation(Request):
    cdef Request request  # None if it is not valid,
    cdef object error  # and then this is why
    cdef Results results
    cdef size_t start, length  # of its result in `results.written`


cdef Operation operation_of(object request, Results results)
