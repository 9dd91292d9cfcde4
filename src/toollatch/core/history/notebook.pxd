cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t


cdef struct NotePlace:
    int64_t time
    uint32_t place  # in the timeline
    uint32_t end  # of its JSON in `text`


@cython.final
@cython.no_gc
cdef class Approval:
    cdef tuple calls  # as in its `Covered` note; None if it has none
    cdef tuple runs  # the numbers of those that it started
    cdef bint denied
    cdef bint inherited  # from the conversation that this one was forked from


@cython.final
@cython.no_gc
cdef class Notebook:
    cdef NotePlace* places
    cdef char* text
    cdef uint32_t count, place_capacity, text_length, text_capacity
    cdef uint32_t last_index
    cdef object last  # the `Captured` note that was added or read last, until its run ends

    cdef uint32_t refusals, refusals_in_a_row, runs_at_last_refusal, last_refusal
    cdef uint64_t seed  # of a copy; otherwise 0

    # Until `open_indexes`, these are empty and shared.
    cdef dict resets  # tool name, or "" for all -> the place of its last reset
    cdef list revisions  # those that were replaced, as (the runs made by then, revision)
    cdef dict group_outcomes  # run -> group -> outcome
    cdef dict kept  # name -> `KeptValues`
    cdef dict results  # call key -> the last `Result`
    cdef dict revised  # run -> the index of its last `Revised`
    cdef dict conflicts  # run -> the index of its last `Conflict`
    cdef dict freed  # count -> the place at which it was last freed
    cdef dict approvals  # name -> `Approval`
    cdef dict unrecorded  # the index of a `Refusal` -> how many after it were not kept
    cdef size_t index_bytes

    cdef int add(
        self, object note, bytes encoded, uint32_t place, int64_t time, uint32_t runs
    ) except -1
    cdef int add_unrecorded_refusal(self) except -1
    cdef Notebook open_indexes(self)
    cdef Notebook copy(self)
    cdef object note(self, uint32_t index)
    cdef uint32_t first_from(self, uint32_t place) noexcept
    cdef bint has_room_for_refusal(self, uint32_t runs) noexcept
    cdef void fetch_ends(self) noexcept
    cdef size_t footprint(self) noexcept
