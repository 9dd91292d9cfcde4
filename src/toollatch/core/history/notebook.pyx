"""What not every timeline needs: its notes and resets, indexed. None of it depends on the rules.

Notes stay in their stored form, which is small and gives the garbage collector nothing to visit.
"""

cimport cython
from cpython.mem cimport PyMem_RawFree
from libc.string cimport memcpy

from toollatch.core.native.bits cimport check_index
from toollatch.core.native.buffer cimport fetch_bytes, make_room

from toollatch import bounds
from toollatch.core.history import notes

EVERY_KEY = object()

cdef object Captured = notes.Captured
cdef dict NOTHING = {}
cdef list NONE = []

cdef uint32_t MOST_REFUSALS = bounds.MAX_REFUSALS
cdef uint32_t MOST_IN_A_ROW = bounds.MAX_REFUSALS_IN_A_ROW

cdef size_t SPARE_BYTES = 400  # of text, so that not every note moves it
cdef size_t OBJECT_BYTES = 200
cdef size_t INDEXES_BYTES = 600  # while they are empty
cdef size_t ENTRY_BYTES = 200  # in one of them


@cython.final
@cython.no_gc
cdef class Notebook:
    """Its timeline owns it, and it owns its arrays."""

    def __cinit__(self):
        self.resets = self.group_outcomes = self.kept = NOTHING
        self.results = self.revised = self.freed = NOTHING
        self.revisions = NONE

    def __dealloc__(self):
        PyMem_RawFree(self.places)
        PyMem_RawFree(self.text)

    cdef int add(
        self, object note, bytes encoded, uint32_t place, int64_t time, uint32_t runs
    ) except -1:
        cdef size_t start = self.text_length
        make_room(<void**>&self.places, &self.place_capacity, self.count + 1, sizeof(NotePlace))
        if start + len(encoded) > self.text_capacity:
            needed = start + len(encoded) + SPARE_BYTES
            make_room(<void**>&self.text, &self.text_capacity, needed, 1)
        memcpy(self.text + start, <const char*>encoded, len(encoded))
        self.text_length += len(encoded)
        self.places[self.count] = NotePlace(time, place, self.text_length)
        self.count += 1
        if type(note) is Captured:
            self.last, self.last_index = note, self.count - 1
        elif type(note) is notes.Refusal:
            if runs != self.runs_at_last_refusal:
                self.runs_at_last_refusal, self.refusals_in_a_row = runs, 0
            self.refusals += 1
            self.refusals_in_a_row += 1
        elif type(note) is notes.Forked:
            self.seed = note.seed
        elif type(note) not in (notes.Cleared, notes.Deleted):
            add_to_indexes(self.open_indexes(), note, place, len(encoded))
        return 0

    cdef Notebook open_indexes(self):
        if self.resets is NOTHING:
            self.resets, self.group_outcomes, self.kept = {}, {}, {}
            self.results, self.revised, self.freed, self.revisions = {}, {}, {}, []
            self.index_bytes = INDEXES_BYTES
        return self

    cdef object note(self, uint32_t index):
        check_index(index < self.count)
        if self.last is not None and index == self.last_index:
            return self.last
        cdef uint32_t start = self.places[index - 1].end if index else 0
        note = notes.decode(self.text[start:self.places[index].end])
        if type(note) is Captured:  # ending a run reads it several times
            self.last, self.last_index = note, index
        return note

    cdef uint32_t first_from(self, uint32_t place) noexcept:
        """The index of the first note at or after that place, or `count`."""
        cdef uint32_t low = 0, high = self.count, middle
        if high and self.places[high - 1].place <= place:
            low = high - 1
        while low < high:
            middle = low + (high - low) // 2
            if self.places[middle].place < place:
                low = middle + 1
            else:
                high = middle
        return low

    cdef bint has_room_for_refusal(self, uint32_t runs) noexcept:
        if self.refusals >= MOST_REFUSALS:
            return False
        return runs != self.runs_at_last_refusal or self.refusals_in_a_row < MOST_IN_A_ROW

    cdef void fetch_ends(self) noexcept:
        """Prefetches where the next note will go."""
        if self.count:
            fetch_bytes(&self.places[self.count - 1], 2 * sizeof(NotePlace))
            fetch_bytes(self.text + self.text_length, 128)

    cdef size_t footprint(self) noexcept:
        cdef size_t arrays = self.place_capacity * sizeof(NotePlace) + self.text_capacity
        return OBJECT_BYTES + arrays + self.index_bytes


cdef int add_to_indexes(Notebook notebook, object note, uint32_t place, size_t size) except -1:
    cdef type kind = type(note)
    notebook.index_bytes += ENTRY_BYTES
    if kind is notes.GroupOutcome:
        notebook.group_outcomes[note.run, note.group] = note.outcome
    elif kind is notes.Result:
        notebook.results[note.call_key] = notebook.results[note.written_key] = notebook.count - 1
    elif kind is notes.Revised:
        notebook.revised[note.run] = notebook.count - 1
    elif kind is notes.Freed:
        notebook.freed[note.count] = place
    elif note.entries is None:
        notebook.kept[note.name] = {EVERY_KEY: (note.run, note.owner, [None], 0)}
    else:
        values = notebook.kept.setdefault(note.name, {})
        share = ENTRY_BYTES + 3 * size // max(1, len(note.entries))
        for entry in note.entries:
            key = entry[0]
            key = tuple(key) if type(key) is list else key
            notebook.index_bytes += share - (values[key][3] if key in values else 0)
            values[key] = (note.run, note.owner, entry, share)
    return 0
