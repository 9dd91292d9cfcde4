@cython.final
cdef class Schema:
    cdef object root  # a `Node`
    cdef readonly bint too_complex

    cpdef dict convert(self, dict arguments, bint keep_unlisted=*, bint strict=*)
