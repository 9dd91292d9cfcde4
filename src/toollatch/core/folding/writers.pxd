cimport cython
from libc.stdint cimport uint32_t

from toollatch.core.history.timeline cimport Timeline


cdef list planned_writes(tuple tools)
cdef bint is_read_only(tuple tools, object owner) noexcept
cdef list writes_of(Timeline timeline, uint32_t number, tuple tools)


@cython.final
@cython.no_gc
cdef class Writers:
    cdef Timeline timeline
    cdef dict by_key  # (name, loose key) -> run -> its writes there
    cdef dict by_run  # run -> the same keys

    cdef int add(self, uint32_t number, tuple tools) except -1
    cdef int remove(self, uint32_t number) except -1
    cdef list doubting(self, str name, object key, object value)
