cimport cython
from libc.stdint cimport uint32_t, uint64_t

from toollatch.core.arguments.fingerprint cimport MOST_FORMS, ArgumentList, Key


cdef struct Keys:
    Key[MOST_FORMS] each
    int count


@cython.final
@cython.no_gc
cdef class Projection:
    cdef tuple names
    cdef bint all_but  # it looks at every argument but these
    cdef bint loose  # it looks at the loose form too
    cdef bint name_only  # it looks at none
    cdef uint64_t* hashes
    cdef uint32_t count

    cdef void keys(self, ArgumentList arguments, Keys* keys, bint complete) noexcept
    cdef uint32_t project(self, ArgumentList form, Key* key) noexcept
