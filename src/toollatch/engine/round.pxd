cimport cython

from toollatch.core.compiled.policy cimport Policy
from toollatch.engine.directory cimport Resident
from toollatch.engine.storage cimport Storage


@cython.final
cdef class Round:
    cdef Storage engine
    cdef list requests
    cdef list subjects  # each request's conversation
    cdef list residents  # the same, each once
    cdef dict toolsets
    cdef bint planned
    cdef set counting  # the conversations whose answers rest on toolset counts
    cdef dict failures  # conversation -> the error, or `NEEDS_STORE`, that all its requests get
    cdef object count_failure  # likewise, for the counts

    cdef list run(self)
    cdef list run_on_counts(self, str toolset, list ids, object action, bint empty_if_damaged)

    cdef int gather(self) except -1
    cdef int catch_up(self) except -1
    cdef list load_all(self, list residents)
    cdef int let_damaged_be_deleted(self) except -1
    cdef int load_counts(self) except -1
    cdef int decide(self, list answers) except -1
    cdef int plan(self, Py_ssize_t first) except -1
    cdef int commit(self) except -1
    cdef list deletions_among(self, list erased)
    cdef int release(self) except -1

    cdef Policy policy_of(self, Resident resident)
    cdef object revision_of(self, str name)
    cdef int fail(self, object residents, object failure) except -1
