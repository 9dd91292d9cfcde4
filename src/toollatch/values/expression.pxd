cimport cython

from toollatch.values.bindings cimport Bindings
from toollatch.values.projection cimport Input


@cython.final
cdef class Expression:
    cdef readonly str source
    cdef readonly frozenset reads
    cdef readonly frozenset kept_names
    cdef readonly bint is_true  # it is the literal `true`
    cdef readonly object rewriting
    cdef object compile_program
    cdef object program
    cdef list inputs
    cdef Input path  # if that is all there is to it
    cdef tuple constant  # likewise: its value
    cdef bint fetches
    cdef bytes smallest  # extents
    cdef long long terms
    cdef dict costs  # by extents
    cdef dict probes  # programs, by the term that they watch and what for
    cdef dict places  # columns and texts, by term

    cpdef bint test(self, Bindings scope) except -1
    cpdef object evaluate(self, Bindings scope)
    cdef bint reads_declared_text(self, Bindings scope) except -1
    cdef object run(self, Bindings scope)
    cdef object error(self, object term, str why)
