cdef object as_json(object value)
cdef object for_library(object value)
cdef Py_ssize_t weight_of(object value) except -1
