cimport cython
from libc.stdint cimport int64_t

from toollatch.values.expression cimport Expression


cdef class Counting:
    cdef readonly int64_t window  # microseconds; 0 for none
    cdef readonly object counts


@cython.final
cdef class CompiledLimit(Counting):
    cdef readonly object written
    cdef readonly str owner
    cdef readonly str rule  # TOOL.LIMIT
    cdef readonly object fixed_max
    cdef readonly Expression max, sum
    cdef readonly tuple per
    cdef readonly bint shared, hides
    cdef public str id  # starts the ids of its counts, and outlives a rename; the engine sets it
    cdef public object seed  # of their fingerprints
    cdef public bint inherits_runs  # its owner's runs that took nothing from it count too
    cdef public object stopped  # makes the error of every call that it applies to; usually None
