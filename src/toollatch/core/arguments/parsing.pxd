cdef int check_weight(str text, str validated) except -1
cdef dict parse(str text)
cdef Py_ssize_t weight(str text) except -1
