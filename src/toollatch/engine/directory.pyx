"""Finds conversations by their id.

With many conversations, a request spends most of its time waiting for main memory. A dict would
wait three times over, and cannot be asked to fetch ahead.
"""

cimport cython
from cpython.mem cimport PyMem_RawFree
from cpython.ref cimport Py_INCREF, Py_XDECREF

from toollatch.core.buffer cimport prefetch, zeroed


cdef extern from "Python.h":
    ctypedef struct PyHash_FuncDef:
        Py_hash_t (*hash)(const void* data, Py_ssize_t length) noexcept
    PyHash_FuncDef* PyHash_GetFuncDef()

cdef enum:
    AHEAD = 32  # conversations fetched at once
    RESIDENT_BYTES = 112
    ID_BYTES = 88  # a string that holds a UUID


@cython.final
@cython.no_gc
cdef class Resident(ConversationState):
    """A conversation that is in memory."""


cdef size_t hash_of_utf8(const char* id, size_t length) noexcept:
    """For `prefetch`: the hash that an ASCII id will have as a string."""
    return PyHash_GetFuncDef().hash(id, length)


@cython.final
cdef class Directory:
    """Open addressing with linear probing, on Python's keyed hash of the id."""

    def __cinit__(self):
        self.entries = <Entry*>zeroed(8, sizeof(Entry))
        self.mask = 7

    def __dealloc__(self):
        cdef size_t slot
        if self.entries != NULL:
            for slot in range(self.mask + 1):
                Py_XDECREF(self.entries[slot].resident)
        PyMem_RawFree(self.entries)

    cdef Resident find(self, str toolset, str id):
        """`toolset` is the toolset's own string for its name."""
        cdef size_t wanted = hash(id)
        cdef Entry* entry = &self.entries[wanted & self.mask]
        while entry.resident != NULL:
            if entry.hash == wanted:
                prefetch(entry.resident, RESIDENT_BYTES)
                if <str>entry.id == id and (<Resident>entry.resident).toolset is toolset:
                    return <Resident>entry.resident
            entry = &self.entries[(entry - self.entries + 1) & self.mask]
        return None

    cdef Resident add(self, str toolset, str id):
        cdef Resident resident = Resident.__new__(Resident)
        resident.toolset = toolset
        resident.id = id
        if self.count >= self.mask - self.mask // 3:
            self.grow()
        place(self.entries, self.mask, Entry(hash(id), <PyObject*>resident, <PyObject*>id))
        Py_INCREF(resident)
        self.count += 1
        return resident

    cdef int remove(self, Resident resident) except -1:
        """Later entries close the gap, so no marker is left behind."""
        cdef size_t gap = <size_t>hash(resident.id) & self.mask
        while self.entries[gap].resident != <PyObject*>resident:
            if self.entries[gap].resident == NULL:
                raise KeyError(resident.id)
            gap = (gap + 1) & self.mask
        cdef size_t slot = (gap + 1) & self.mask
        while self.entries[slot].resident != NULL:
            if (slot - self.entries[slot].hash) & self.mask >= (slot - gap) & self.mask:
                self.entries[gap] = self.entries[slot]
                gap = slot
            slot = (slot + 1) & self.mask
        self.entries[gap].resident = NULL
        self.count -= 1
        Py_XDECREF(<PyObject*>resident)
        return 0

    cdef int grow(self) except -1:
        cdef size_t mask = 2 * self.mask + 1, slot
        cdef Entry* entries = <Entry*>zeroed(mask + 1, sizeof(Entry))
        for slot in range(self.mask + 1):
            if self.entries[slot].resident != NULL:
                place(entries, mask, self.entries[slot])
        PyMem_RawFree(self.entries)
        self.entries = entries
        self.mask = mask
        return 0

    cdef void prefetch(self, const size_t* hashes, size_t count, bint writing) noexcept:
        """Fetches the conversations that are about to be used. It is a hint, and changes nothing.

        Each pass follows one pointer for all of them, so their waits for memory overlap.
        """
        cdef PyObject* found[AHEAD]
        cdef size_t i, slot, known = 0
        if count > AHEAD:
            self.prefetch(hashes, AHEAD, writing)
            self.prefetch(hashes + AHEAD, count - AHEAD, writing)
            return
        for i in range(count):
            prefetch(&self.entries[hashes[i] & self.mask], 2 * sizeof(Entry))
        for i in range(count):
            slot = hashes[i] & self.mask
            while self.entries[slot].resident != NULL and self.entries[slot].hash != hashes[i]:
                slot = (slot + 1) & self.mask
            if self.entries[slot].resident != NULL:
                found[known] = self.entries[slot].resident
                prefetch(found[known], RESIDENT_BYTES)
                prefetch(self.entries[slot].id, ID_BYTES)
                known += 1
        for i in range(known):
            (<Resident>found[i]).fetch_parts(writing)
        if writing:
            for i in range(known):
                (<Resident>found[i]).fetch_arrays()


cdef inline void place(Entry* entries, size_t mask, Entry entry) noexcept:
    cdef size_t slot = entry.hash & mask
    while entries[slot].resident != NULL:
        slot = (slot + 1) & mask
    entries[slot] = entry
