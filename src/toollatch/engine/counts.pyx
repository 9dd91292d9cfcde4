"""The toolset counts that are in memory. Their ids are unique across toolsets."""

cimport cython

from toollatch.core.counts.count cimport Count
from toollatch.core.history.clock cimport Clock, tick


@cython.final
@cython.no_gc
cdef class CachedCount(SharedCount):
    """A toolset's count that is in memory."""


@cython.final
cdef class CountCache(SharedCounts):
    """Owns the counts, and adds their size to the room's. Its engine's lock guards it."""

    def __init__(self, Room room):
        self.room = room
        self.by_id, self.busy, self.missing = {}, [], []

    cdef Count find(self, str toolset, str id):
        cdef CachedCount count = <CachedCount>self.by_id.get(id)
        if count is None:
            if not self.stored:
                self.room.check()
            count = self.by_id[id] = CachedCount.__new__(CachedCount)
            count.toolset, count.id, count.current = toolset, id, not self.stored
        if not count.busy:
            count.busy = True
            self.busy.append(count)
            if self.may_be_behind or not count.current:
                count.current = False
                self.missing.append(count)
        if count.error is not None:
            raise count.error
        if not count.current:
            return None
        if self.stored and count.unsaved is None:
            count.begin()
        if count.facts_held:
            tick(&count.clock, self.reading)
        else:
            count.clock = Clock(self.reading, self.reading)
        self.touched = True
        return count

    cdef int release(self) except -1:
        cdef CachedCount count
        cdef size_t size
        for count in self.busy:
            count.busy = False
            if not (count.current and count.facts_held):
                self.evict(count)
                continue
            count.written, size = self.reading, count.footprint()
            self.used += size - count.measured
            self.room.used += size - count.measured
            count.measured = size
            if self.stored:  # the least recently used come first
                self.by_id[count.id] = self.by_id.pop(count.id)
        del self.busy[:], self.missing[:]
        return 0

    cdef int evict(self, CachedCount count) except -1:
        del self.by_id[count.id]
        self.used -= count.measured
        self.room.used -= count.measured
        return 0
