"""The words that one `trust` has added to a conversation's set, as fingerprints."""


@cython.final
@cython.no_gc
cdef class TrustedWords:
    """It owns its table. A stranger can choose a value, so the fingerprints have a secret key."""

    cdef bytes key
    cdef Slots table

    def __cinit__(self, bytes key):
        check_sound(len(key) == 16)
        self.key = key

    def __dealloc__(self):
        PyMem_RawFree(self.table.entries)

    cdef inline uint64_t fingerprint(self, str form) except 0:
        return nonzero(siphash(self.key, form))

    cdef bint has(self, uint64_t fingerprint) noexcept:
        cdef uint64_t place = fingerprint, found = 0
        while self.table.count and (found := slot_at(&self.table, 8, place)[0]):
            if found == fingerprint:
                return True
            place += 1
        return False

    cdef int add(self, uint64_t fingerprint) except -1:
        if not self.has(fingerprint):
            add_slot(&self.table, 8, fingerprint)

    cdef int add_stored(self, bytes fingerprints) except -1:
        cdef Py_ssize_t at
        reserve_slots(&self.table, 8, self.table.count + len(fingerprints) // 8)
        for at in range(len(fingerprints) // 8):
            self.add((<const uint64_t*><const char*>fingerprints)[at])

    cdef bytes stored(self):
        """Sorted, so that they do not show which came first. The table's order is nearly that."""
        cdef bytes fingerprints = PyBytes_FromStringAndSize(NULL, 8 * self.table.count)
        cdef uint64_t* out = <uint64_t*>PyBytes_AS_STRING(fingerprints)
        cdef uint64_t found, mask = self.table.capacity - 1
        cdef size_t place, count = 0, to
        for place in range(self.table.capacity):
            if (found := slot_at(&self.table, 8, place)[0]):
                to = count
                while to and comes_before(found, out[to - 1], mask):
                    out[to] = out[to - 1]
                    to -= 1
                out[to] = found
                count += 1
        return fingerprints


cdef inline bint comes_before(uint64_t one, uint64_t other, uint64_t mask) noexcept:
    return one < other if one & mask == other & mask else one & mask < other & mask
