cimport cython
from libc.stdint cimport uint32_t


@cython.final
@cython.no_gc
cdef class KeptValues:
    cdef dict by_key
    cdef object others  # after an error, an unreadable value for each key that is not in `by_key`
    cdef dict spellings  # a loose key -> the keys that spell it otherwise
    cdef Py_ssize_t size

    cdef object find(self, object key)
    cdef list other_spellings(self, object key)
    cdef int write(self, object note, uint32_t runs, size_t size) except -1
    cdef int restore(self, object values, object others) except -1
    cdef int put(self, object value) except -1
