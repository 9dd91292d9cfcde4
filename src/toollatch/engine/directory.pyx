"""Finds conversations by their id.

With many conversations, a request spends most of its time waiting for main memory. A dict would
wait three times over, and cannot be asked to fetch ahead.
"""

cimport cython
from cpython.mem cimport PyMem_RawFree
from cpython.ref cimport Py_INCREF, Py_XDECREF

from toollatch.core.native.bits cimport nonzero
from toollatch.core.native.buffer cimport fetch_bytes
from toollatch.core.native.slots cimport add_slot, remove_slot, slot_at


cdef extern from "Python.h":
    ctypedef struct PyHash_FuncDef:
        Py_hash_t (*hash)(const void* data, Py_ssize_t length) noexcept
    PyHash_FuncDef* PyHash_GetFuncDef()

cdef enum:
    AHEAD = 32  # conversations fetched at once
    RESIDENT_BYTES = 128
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
    """Owns a reference to each resident, in a table on Python's keyed hash of the id."""

    def __dealloc__(self):
        cdef size_t place
        for place in range(self.slots.capacity):
            Py_XDECREF(entry_at(self, place).resident)
        PyMem_RawFree(self.slots.entries)

    cdef Resident find(self, str toolset, str id):
        """`toolset` is the toolset's own string for its name."""
        cdef uint64_t wanted = nonzero(hash(id)), place = wanted
        cdef Lookup* entry
        while self.slots.count and entry_at(self, place).hash:
            entry = entry_at(self, place)
            if entry.hash == wanted:
                fetch_bytes(entry.resident, RESIDENT_BYTES)
                if <str>entry.id == id and (<Resident>entry.resident).toolset is toolset:
                    return <Resident>entry.resident
            place += 1
        return None

    cdef Resident add(self, str toolset, str id):
        cdef Resident resident = Resident.__new__(Resident)
        cdef Lookup* entry = <Lookup*>add_slot(&self.slots, sizeof(Lookup), nonzero(hash(id)))
        resident.toolset, resident.id = toolset, id
        entry.resident, entry.id = <PyObject*>resident, <PyObject*>id
        Py_INCREF(resident)
        return resident

    cdef int remove(self, Resident resident) except -1:
        cdef uint64_t place = hash(resident.id)
        while entry_at(self, place).resident != <PyObject*>resident:
            if not entry_at(self, place).hash:
                raise KeyError(resident.id)
            place += 1
        remove_slot(&self.slots, sizeof(Lookup), entry_at(self, place))
        Py_XDECREF(<PyObject*>resident)
        return 0

    cdef void prefetch(self, const size_t* hashes, size_t count, bint writing) noexcept:
        """Fetches the conversations that are about to be used. It is a hint, and changes nothing.

        Each pass follows one pointer for all of them, so their waits for memory overlap.
        """
        cdef PyObject* found[AHEAD]
        cdef size_t i, place, known = 0
        if count > AHEAD:
            self.prefetch(hashes, AHEAD, writing)
            self.prefetch(hashes + AHEAD, count - AHEAD, writing)
            return
        if not self.slots.count:
            return
        for i in range(count):
            fetch_bytes(entry_at(self, hashes[i]), 2 * sizeof(Lookup))
        for i in range(count):
            place = hashes[i]
            while entry_at(self, place).hash not in (0, nonzero(hashes[i])):
                place += 1
            if entry_at(self, place).hash:
                found[known] = entry_at(self, place).resident
                fetch_bytes(found[known], RESIDENT_BYTES)
                fetch_bytes(entry_at(self, place).id, ID_BYTES)
                known += 1
        for i in range(known):
            (<Resident>found[i]).fetch_parts(writing)
        if writing:
            for i in range(known):
                (<Resident>found[i]).fetch_arrays()
            for i in range(known):
                (<Resident>found[i]).fetch_notes()


cdef inline Lookup* entry_at(Directory directory, uint64_t place) noexcept:
    return <Lookup*>slot_at(&directory.slots, sizeof(Lookup), place)
