cdef Py_ssize_t weight(str text) except -1
