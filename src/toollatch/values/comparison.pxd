cimport cython


@cython.final
cdef class Comparison:
    cdef int operator
    cdef tuple left, right  # the places in `args` that each side comes from, if it is an argument
    cdef int arguments  # those sides

    cdef object apply(self, object left, object right, Bindings scope, long long* allowance)
    cdef int answer(self, object left, object right, Comparing* comparing) except -1
