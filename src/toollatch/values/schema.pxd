cimport cython


@cython.final
cdef class Node:
    cdef int kinds  # of all its alternatives
    cdef int settled  # the kinds of value that stay as they are, whatever the value
    cdef int unlisted_kinds  # those that some alternative takes without listing its values
    cdef set listed  # the values of `enum` and `const`
    cdef list targets  # the kinds to read a scalar as, in order
    cdef list objects
    cdef list arrays
    cdef str tag  # the property, if any, whose text tells the objects apart
    cdef dict tagged

    cdef object scalar(self, object value)
    cdef bint wants_json(self, str text) except -1
    cdef object from_json(self, str text, Py_ssize_t* room)
    cdef Shape shape(self, object container)
    cdef bint takes(self, object value, int kind) except -1


@cython.final
cdef class Shape:
    cdef dict properties  # the node of each
    cdef dict defaults, default_sizes  # of the properties that have one
    cdef list required
    cdef list patterns
    cdef list prefix
    cdef Node rest  # of other keys or items; None if anything goes
    cdef bint drops  # other keys
    cdef bint forbids  # other keys

    cdef Node member(self, str name)
    cdef Node item(self, Py_ssize_t index)


@cython.final
cdef class Schema:
    cdef Node root
    cdef readonly bint too_complex

    cpdef dict convert(self, dict arguments, bint keep_unlisted=*, bint strict=*)
