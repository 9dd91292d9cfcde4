cimport cython
from libc.stdint cimport uint32_t, uint64_t

from toollatch.core.fingerprint cimport ArgumentList, Key


@cython.final
@cython.no_gc
cdef class Projection:
    cdef tuple names
    cdef uint64_t* hashes
    cdef uint32_t count
    cdef bint all_but  # every argument except the named ones
    cdef bint name_only  # no argument at all

    cdef Key key(self, ArgumentList arguments) noexcept
    cdef bint all_present(self, ArgumentList arguments) noexcept


cdef Key whole_key(ArgumentList arguments) noexcept
