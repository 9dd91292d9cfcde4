cimport cython
from libc.stdint cimport int64_t, uint32_t

from toollatch.core.folding.fold cimport Fold
from toollatch.core.history.kept cimport KeptValues
from toollatch.core.history.timeline cimport Timeline


@cython.final
@cython.no_gc
cdef class KeptReader:
    cdef Fold fold
    cdef int64_t writer  # the run whose `keep` is reading, or -1 while a call is judged
    cdef dict places  # each (name, kept_key) that has been read, with its key; None for none
    cdef dict rests_on  # for a `keep`: the unknown (run, owner)s whose doubt it has read

    cdef int meet_doubt(self, str name, uint32_t number, str owner) except -1


cdef KeptReader kept_reader(Fold fold, int64_t writer=*)
cdef KeptValues kept_under(Timeline timeline, str name)
cdef object current_value(Timeline timeline, KeptValues values, object key)
cdef list other_spellings(Timeline timeline, KeptValues values, object key)
