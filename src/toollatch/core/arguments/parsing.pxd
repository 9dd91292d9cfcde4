cdef int check_weight(str text, str validated) except -1
cdef dict parse(str text)
