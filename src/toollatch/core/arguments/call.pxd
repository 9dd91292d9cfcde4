cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)


@cython.final
cdef class Call:
    cdef readonly str tool
    cdef readonly str arguments
    cdef readonly bint approved
    cdef readonly str validated
    cdef readonly str approver
    cdef readonly str approval
    cdef readonly str schema
    cdef readonly bint sends_key
    cdef readonly str trace


cpdef str checked_text(object text, str what, Py_ssize_t most)
cdef str as_json(object value, str what)

cdef Py_ssize_t MAX_NAME_BYTES


cdef inline str checked_name(object name, str what):
    if type(name) is str and PyUnicode_IS_ASCII(name) and len(<str>name) <= MAX_NAME_BYTES:
        return <str>name
    return checked_text(name, what, MAX_NAME_BYTES)


cdef inline str json_text(object value, str what):
    if type(value) is str and PyUnicode_IS_ASCII(value):
        return <str>value
    return "" if value is None else as_json(value, what)
