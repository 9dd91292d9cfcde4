cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t


@cython.final
cdef class Notebook:
    cdef list entries  # every note, as (place, time, note)
    cdef size_t size

    cdef dict resets  # tool name, or "" for all -> the place of its last reset
    cdef list revisions  # those that were replaced, as (the runs made by then, revision)
    cdef dict captured  # run -> its `Captured`
    cdef dict group_outcomes  # (run, group) -> outcome
    cdef dict kept  # name -> key -> (run, owner, [key, value] or [key])
    cdef dict results  # run -> text
    cdef dict results_by_call  # call key -> the last run that has a result
    cdef dict revised  # run -> (time, note)
    cdef dict freed  # count -> the place at which it was last freed
    cdef uint64_t seed  # of a copy; otherwise 0
    cdef uint32_t refusals, refusals_in_a_row, runs_at_last_refusal

    cdef int add(
        self, object note, size_t size, uint32_t place, int64_t time, uint32_t runs
    ) except -1
    cdef bint has_room_for_refusal(self, uint32_t runs) noexcept


cdef object EVERY_KEY  # in `kept`: stands for the keys that have no entry of their own
