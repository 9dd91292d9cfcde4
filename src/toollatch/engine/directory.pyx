"""Finds subjects by their id.

With many conversations, a request spends most of its time waiting for main memory. A dict would
wait three times over, and cannot be asked to fetch ahead.
"""

cdef extern from "Python.h":
    ctypedef struct PyHash_FuncDef:
        Py_hash_t (*hash)(const void* data, Py_ssize_t length) noexcept
    PyHash_FuncDef* PyHash_GetFuncDef()

cdef struct Lookup:
    uint64_t hash
    PyObject* subject  # owned
    PyObject* id  # the subject's, so that both can be fetched from memory at once

cdef enum:
    FETCHED_AT_ONCE = 32
    SUBJECT_BYTES = 136
    ID_BYTES = 88  # a string that holds a UUID


cdef size_t hash_of_utf8(const char* id, size_t length) noexcept:
    """For `prefetch`: the hash that an ASCII id will have as a string."""
    return PyHash_GetFuncDef().hash(id, length)


@cython.final
cdef class Directory:
    """Owns a reference to each subject, in a table on Python's keyed hash of the id."""

    cdef Slots slots

    def __dealloc__(self):
        cdef size_t place
        for place in range(self.slots.capacity):
            Py_XDECREF(entry_at(self, place).subject)
        PyMem_RawFree(self.slots.entries)

    cdef Subject find(self, SubjectKind kind, str toolset, str id):
        cdef uint64_t wanted = nonzero(hash(id)), place = wanted
        cdef Lookup* entry
        while self.slots.count and entry_at(self, place).hash:
            entry = entry_at(self, place)
            if entry.hash == wanted:
                fetch_bytes(entry.subject, SUBJECT_BYTES)
                if <str>entry.id == id and (<Subject>entry.subject).kind == kind:
                    if (<Subject>entry.subject).toolset == toolset:
                        return <Subject>entry.subject
            place += 1
        return None

    cdef Subject add(self, SubjectKind kind, str toolset, str id):
        cdef Subject subject = new_subject(kind, toolset, id)
        cdef Lookup* entry = <Lookup*>add_slot(&self.slots, sizeof(Lookup), nonzero(hash(id)))
        entry.subject, entry.id = <PyObject*>subject, <PyObject*>id
        Py_INCREF(subject)
        return subject

    cdef int remove(self, Subject subject) except -1:
        cdef uint64_t place = hash(subject.id)
        while entry_at(self, place).subject != <PyObject*>subject:
            if not entry_at(self, place).hash:
                raise KeyError(subject.id)
            place += 1
        remove_slot(&self.slots, sizeof(Lookup), entry_at(self, place))
        Py_XDECREF(<PyObject*>subject)

    cdef void prefetch(self, const size_t* hashes, size_t count) noexcept:
        """Fetches the conversations that are about to be used. It is a hint, and changes nothing.

        Each pass follows one pointer for many of them, so their waits for memory overlap.
        """
        cdef size_t i, place
        if count > FETCHED_AT_ONCE:
            self.prefetch(hashes, FETCHED_AT_ONCE)
            self.prefetch(hashes + FETCHED_AT_ONCE, count - FETCHED_AT_ONCE)
        elif self.slots.count:
            for i in range(count):
                fetch_bytes(entry_at(self, hashes[i]), 2 * sizeof(Lookup))
            for i in range(count):
                place = hashes[i]
                while entry_at(self, place).hash not in (0, nonzero(hashes[i])):
                    place += 1
                if entry_at(self, place).hash:
                    fetch_bytes(entry_at(self, place).subject, SUBJECT_BYTES)
                    fetch_bytes(entry_at(self, place).id, ID_BYTES)


cdef inline Lookup* entry_at(Directory directory, uint64_t place) noexcept:
    return <Lookup*>slot_at(&directory.slots, sizeof(Lookup), place)
