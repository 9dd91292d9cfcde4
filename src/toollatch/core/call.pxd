cimport cython


@cython.final
@cython.no_gc
cdef class Call:
    cdef readonly str tool
    cdef readonly str arguments
    cdef readonly bint approved


cdef str checked_name(object name, str what)
