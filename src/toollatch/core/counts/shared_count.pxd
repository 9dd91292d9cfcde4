cimport cython
from libc.stdint cimport int64_t

from toollatch.core.counts.count cimport Count
from toollatch.core.counts.limit cimport Counting
from toollatch.core.history.clock cimport Clock


@cython.no_gc
cdef class SharedCount(Count):
    cdef readonly str id
    cdef Clock clock
    cdef readonly tuple frees  # as (time, `Freed` note)
    cdef readonly frozenset linked  # the ids of the counts of its runs' other forms
    cdef list unsaved  # facts for a store; None if they need not be kept
    cdef list undo  # for each of those, what its run had here before
    cdef bint rewritten  # those facts replace all that the store has
    cdef Py_ssize_t facts_held  # by the store
    cdef Py_ssize_t fold_at

    cdef int add_take(self, Counting limit, str run, object amount, int64_t lease) except -1
    cdef int add_end(self, str run, object amount, int outcome, int64_t ago) except -1
    cdef int add_conflict(self, str run, object amount, int64_t ago) except -1
    cdef int link(self, tuple ids) except -1
    cdef int add(self, object fact) except -1
    cdef int fold_old_entries(self, Counting limit) except -1
    cdef int begin(self) except -1
    cdef bint roll_back(self) except -1
    cdef bytes encode_unsaved(self)
    cdef int replay(self, bytes facts) except -1
    cdef size_t footprint(self) except 0
