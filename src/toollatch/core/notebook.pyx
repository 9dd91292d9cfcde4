"""What few timelines need: their notes and resets, indexed. None of it depends on the rules."""

cimport cython

from toollatch import bounds
from toollatch.core.notes import (
    Captured,
    Forked,
    Freed,
    GroupOutcome,
    Kept,
    Refusal,
    Result,
    Revised,
)

EVERY_KEY = object()

cdef uint32_t MOST_REFUSALS = bounds.MAX_REFUSALS
cdef uint32_t MOST_IN_A_ROW = bounds.MAX_REFUSALS_IN_A_ROW

cdef size_t OBJECT_BYTES = 900
cdef size_t NOTE_BYTES = 250  # its objects, beyond three times its JSON
cdef size_t ENTRY_BYTES = 200  # of one kept value, likewise


@cython.final
cdef class Notebook:
    """Owned by one timeline."""

    def __cinit__(self):
        self.entries, self.revisions = [], []
        self.resets, self.captured, self.group_outcomes, self.kept = {}, {}, {}, {}
        self.results, self.results_by_call, self.revised, self.freed = {}, {}, {}, {}
        self.size = OBJECT_BYTES

    cdef int add(
        self, object note, size_t size, uint32_t place, int64_t time, uint32_t runs
    ) except -1:
        cdef type kind = type(note)
        self.entries.append((place, time, note))
        self.size += NOTE_BYTES + 3 * size
        if kind is Captured:
            self.captured[note.run] = note
        elif kind is Refusal:
            self.refusals += 1
            if runs != self.runs_at_last_refusal:
                self.runs_at_last_refusal, self.refusals_in_a_row = runs, 0
            self.refusals_in_a_row += 1
        elif kind is Kept:
            add_kept(self, note)
        elif kind is GroupOutcome:
            self.group_outcomes[note.run, note.group] = note.outcome
        elif kind is Result:
            self.results[note.run] = note.text
            self.results_by_call[note.call_key] = self.results_by_call[note.written_key] = note.run
        elif kind is Revised:
            self.revised[note.run] = time, note
        elif kind is Freed:
            self.freed[note.count] = place
        elif kind is Forked:
            self.seed = note.seed
        return 0

    cdef bint has_room_for_refusal(self, uint32_t runs) noexcept:
        if self.refusals >= MOST_REFUSALS:
            return False
        return runs != self.runs_at_last_refusal or self.refusals_in_a_row < MOST_IN_A_ROW


cdef int add_kept(Notebook notebook, object note) except -1:
    if note.entries is None:
        notebook.kept[note.name] = {EVERY_KEY: (note.run, note.owner, [None])}
        return 0
    cdef dict values = notebook.kept.setdefault(note.name, {})
    for entry in note.entries:
        key = entry[0]
        values[tuple(key) if type(key) is list else key] = (note.run, note.owner, entry)
    notebook.size += ENTRY_BYTES * len(note.entries)
    return 0
