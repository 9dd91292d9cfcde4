cimport cython


@cython.final
@cython.no_gc
cdef class Call:
    cdef readonly str tool
    cdef readonly str arguments
    cdef readonly bint approved
    cdef readonly str validated
    cdef readonly str approver


cdef str checked_name(object name, str what)
cdef str checked_text(object text, str what, Py_ssize_t most)
cdef str json_text(object value, str what)
cdef str result_text(object result)
