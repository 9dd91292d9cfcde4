cdef enum:
    REQUEST_COST = 200_000_000  # nanoseconds, for all the expressions of one request


@cython.final
cdef class TimeBudget:
    cdef long long spent  # nanoseconds
    cdef TimeBudget second

    cdef TimeBudget for_reports(self)


@cython.final
cdef class Bindings:
    cdef readonly str tool
    cdef dict arguments
    cdef Schema schema
    cdef str context_text
    cdef long long now
    cdef object history
    cdef str result_text
    cdef TimeBudget budget
    cdef dict written
    cdef str call_schema
    cdef public object item
    cdef object context  # parsed, or why it cannot be; None until it is read
    cdef object result  # the same, but in a tuple once parsed
    cdef bint loose  # it reads the context and kept values in their loose form
    cdef Bindings loose_twin  # once it is made

    cdef object variable(self, str name)
    cdef Bindings loosened(self)
    cdef Bindings with_arguments(self, dict arguments, Schema schema)
    cdef frozenset declared_types(self, tuple path)
    cdef object parse(self, str text, Py_ssize_t limit)
