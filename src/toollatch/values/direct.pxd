cimport cython

from toollatch.values._values cimport Bindings
from toollatch.values._values cimport Meter


@cython.final
cdef class DirectTerm:
    cdef int kind
    cdef object value  # a constant, an Input, a field or a Comparison
    cdef DirectTerm first, second

    cdef object evaluate(self, Bindings scope)
    cdef object run(self, Bindings scope, Meter* meter)
    cdef bint test(self, Bindings scope, Meter* meter) except -1


cdef DirectTerm direct_term(object term)
