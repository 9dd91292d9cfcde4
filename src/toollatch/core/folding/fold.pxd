cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from toollatch.core.compiled.listing cimport LiveListing
from toollatch.core.compiled.policy cimport CompiledTool
from toollatch.core.counts.count cimport Count
from toollatch.core.counts.limit cimport CompiledLimit
from toollatch.core.folding.index cimport Index
from toollatch.core.folding.own_counts cimport OwnCounts
from toollatch.core.folding.writers cimport Writers
from toollatch.core.history.timeline cimport Run


@cython.final
@cython.no_gc
cdef class Fold(Index):
    # Bitsets of tools, in one allocation.
    cdef uint64_t* granting
    cdef uint64_t* blocking
    cdef uint64_t* spent  # at their run limit
    cdef uint64_t* dirty  # their three bits above must be worked out again
    cdef uint64_t* miscounted  # runs may have stopped counting out of turn

    cdef bint any_dirty
    cdef int64_t fresh_until  # when the clock alone may next change a bit
    cdef uint32_t unleased  # no run before this one can outlive its lease
    cdef LiveListing listing  # None once a bit has changed
    cdef OwnCounts own_counts  # None until it is needed
    cdef Writers writers  # likewise

    cdef tuple tools_of(self, uint32_t number)
    cdef int64_t lease_of(self, tuple tools) noexcept
    cdef int64_t next_lease_end(self) except -1
    cdef int rebuild(self) except -1
    cdef int started(self, tuple tools, uint32_t number) except -1
    cdef int ended(self, tuple tools, uint32_t number, bint late) except -1
    cdef int touch(self, CompiledTool tool, bint succeeded) except -1
    cdef void touch_all(self, const uint64_t* tools) noexcept
    cdef int was_reset(self) except -1

    cdef Count count(self, CompiledLimit limit, str id)
    cdef Writers open_writers(self)

    cdef int refresh(self) except -1
    cdef int refresh_tool(self, CompiledTool tool) except -1
    cdef bint at_limit(self, CompiledTool tool) except -1
    cdef bint watch(self, const Run* run, int64_t duration) noexcept

    cdef bint allows_name(self, uint32_t index) noexcept
    cdef LiveListing list_tools(self)
    cdef bytes visible(self)
    cdef bint unfinished(self, CompiledTool tool) noexcept
    cdef size_t footprint(self) noexcept
    cdef void fetch_arrays(self) noexcept
