cimport cython
from libc.stdint cimport uint8_t


cdef enum:
    LEVELS = 4  # of nesting that are measured apart; the last stands for all below it
    VALUE_WEIGHT = 32  # text weighs one more for each byte
    MAX_WEIGHT = 8 << 20
    READING_COST = 10  # nanoseconds for each unit of weight, into the library or out of it

cdef struct Extent:  # the most at one level, each as a power of two
    uint8_t count
    uint8_t text
    uint8_t weight

cdef struct Meter:
    Extent* extents  # LEVELS of them, for the input that is being read
    Py_ssize_t weight  # of all that has been read


@cython.final
cdef class Parts:
    cdef public bint read
    cdef public bint whole
    cdef readonly dict fields
    cdef readonly Parts items
    cdef readonly Parts values

    cdef Parts below(self, object key)
    cdef int absorb(self, Parts other) except -1


@cython.final
cdef class Input:
    cdef readonly str root
    cdef readonly tuple path
    cdef readonly bint test
    cdef bint fetched  # during the run
    cdef readonly str family, name  # of a function that reads the history; else the name is empty
    cdef readonly Parts parts
    cdef public int index
    cdef public str variable

    cdef object recall(self, Bindings scope, list operands)
    cdef object read(self, object value, Bindings scope, Meter* meter)
    cdef object follow(self, object value, Node node, Meter* meter)
