@cython.final
cdef class Expression:
    cdef readonly object source  # a Source
    cdef readonly frozenset reads
    cdef readonly frozenset kept_names
    cdef readonly bint is_true  # it is the literal `true`
    cdef readonly object rewriting
    cdef tuple program  # None for a path or a literal
    cdef list inputs
    cdef object direct  # a `DirectTerm`, or None if it needs the library
    cdef bint is_path
    cdef tuple constant  # its value, if it is a literal
    cdef bytes smallest  # extents
    cdef long long terms
    cdef dict costs  # by extents

    cpdef bint test(self, Bindings scope) except -1
    cpdef object evaluate(self, Bindings scope)
    cdef bint reads_declared_text(self, Bindings scope) except -1
    cdef object run(self, Bindings scope)
    cdef object run_in_library(self, Bindings scope)
    cdef object error(self, object term, str why)
