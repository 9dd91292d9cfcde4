"""Counts the memory that conversations take, and picks the coldest when there is too much."""

cimport cython
from libc.stdint cimport uint32_t

from toollatch.errors import ResourceExhausted

cdef size_t OBJECT_BYTES = 450  # a conversation and its entry in the directory, without its arrays

# A fold is quick to make again and larger than its timeline, so only the busiest keep theirs.
cdef Py_ssize_t MOST_FOLDS = 120_000
cdef Py_ssize_t FEWEST_FOLDS = 1024


@cython.final
cdef class Room:
    """The bytes that an engine's conversations and counts take, and may take."""

    cdef int check(self) except -1:
        """For one more of either, where there is no store to keep the others."""
        if self.used >= self.limit:
            raise ResourceExhausted(
                "memory is full, and forgetting a conversation could re-arm its tools: "
                "delete finished ones, set a retention time, or raise the memory limit"
            )
        return 0


@cython.final
cdef class Ring:
    """A set of residents with second-chance ("clock") replacement: a use costs one store."""

    def __init__(self, int which):
        self.members = []
        self.which = which

    cdef int add(self, Resident resident) except -1:
        if not resident.slots[self.which]:
            self.members.append(resident)
            resident.slots[self.which] = len(self.members)
        resident.recent[self.which] = True
        return 0

    cdef int discard(self, Resident resident) except -1:
        cdef uint32_t slot = resident.slots[self.which]
        cdef Resident last
        if slot:
            last = self.members.pop()
            if last is not resident:
                self.members[slot - 1] = last
                last.slots[self.which] = slot
            resident.slots[self.which] = 0
        return 0

    cdef Resident next(self):
        self.hand = self.hand + 1 if self.hand + 1 < len(self.members) else 0
        return self.members[self.hand]

    cdef Resident coldest(self):
        cdef Resident resident = self.next()
        while resident.recent[self.which]:
            resident.recent[self.which] = False
            resident = self.next()
        return resident


@cython.final
cdef class Cache:
    """Its rings share the residents with the directory. Its engine's lock guards it."""

    def __init__(self, size_t limit):
        self.everyone = Ring(0)
        self.folded = Ring(1)
        self.room = Room()
        self.room.limit = limit

    cdef int count(self, Resident resident) except -1:
        """Notes that it was just used, and may have grown."""
        self.everyone.add(resident)
        if resident.fold is None:
            self.folded.discard(resident)
        else:
            self.folded.add(resident)
        if resident.prepared:
            measure(self, resident)
        return 0

    cdef int forget(self, Resident resident) except -1:
        self.everyone.discard(resident)
        self.folded.discard(resident)
        self.room.used -= resident.footprint
        resident.footprint = 0
        return 0

    cdef int drop_fold(self, Resident resident) except -1:
        resident.drop_fold()
        resident.timeline.shrink()
        self.folded.discard(resident)
        measure(self, resident)
        return 0

    cdef int trim_folds(self) except -1:
        while len(self.folded.members) > (
            FEWEST_FOLDS if self.room.used > self.room.limit else MOST_FOLDS
        ):
            self.drop_fold(self.folded.coldest())
        return 0


cdef inline void measure(Cache cache, Resident resident) noexcept:
    cache.room.used -= resident.footprint
    resident.footprint = OBJECT_BYTES + len(resident.id) + resident.timeline.footprint()
    if resident.fold is not None:
        resident.footprint += resident.fold.footprint()
    cache.room.used += resident.footprint
    resident.prepared = False
