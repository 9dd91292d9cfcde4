"""What not every timeline needs: its notes and resets, indexed. None of it depends on the rules.

Notes stay in their stored form, which is small and gives the garbage collector nothing to visit.
Of kept values and results, which can be large, only the latest stay at all.
"""

cdef struct NotePlace:
    int64_t time
    uint32_t place  # in the timeline
    uint32_t end  # of its JSON in `text`

cdef object Captured = notes.Captured
cdef object Kept = notes.Kept
cdef object KeptCopy = notes.KeptCopy
cdef object Result = notes.Result
cdef object Trusted = notes.Trusted
cdef dict NO_ENTRIES = {}
cdef list NONE = []

cdef uint32_t MOST_REFUSALS = bounds.MAX_REFUSALS
cdef uint32_t MOST_IN_A_ROW = bounds.MAX_REFUSALS_IN_A_ROW

cdef size_t SPARE_BYTES = 400  # of text, so that not every note moves it
cdef size_t NOTEBOOK_BYTES = 200
cdef size_t INDEXES_BYTES = 800  # while they are empty
cdef size_t ENTRY_BYTES = 200  # in one of them


@cython.final
@cython.no_gc
cdef class Approval:
    """What has happened under the name of one person's one decision."""

    cdef tuple calls  # as in its `Covered` note; None if it has none
    cdef tuple runs  # the numbers of those that it started
    cdef bint denied
    cdef bint inherited  # from the conversation that this one was forked from


@cython.final
@cython.no_gc
cdef class Notebook:
    """Its timeline owns it, and it owns its arrays."""

    cdef NotePlace* places
    cdef char* text
    cdef uint32_t count, place_capacity, text_length, text_capacity
    cdef uint32_t last_index
    cdef object last  # the `Captured` note that was added or read last, until its run ends

    cdef uint32_t refusals, refusals_in_a_row, runs_at_last_refusal, last_refusal
    cdef uint64_t seed  # of a copy; otherwise 0

    # Until `open_indexes`, these are empty and shared.
    cdef dict resets  # tool name, or "" for all -> the place of its last reset
    cdef list revisions  # those that were replaced, as (the runs made by then, revision)
    cdef dict group_outcomes  # run -> group -> outcome
    cdef dict kept  # name -> `KeptValues`
    cdef dict results  # call key -> the last `Result`
    cdef dict revised  # run -> the index of its last `Revised`
    cdef dict conflicts  # run -> the index of its last `Conflict`
    cdef dict freed  # count -> the place at which it was last freed
    cdef dict approvals  # name -> `Approval`
    cdef dict unrecorded  # the index of a `Refusal` -> how many after it were not kept
    cdef dict trusted  # the `source` of a `Trusted` note -> `TrustedWords`
    cdef dict derived  # run -> the `derived` of its `Captured` note
    cdef size_t index_bytes

    def __cinit__(self):
        self.resets = self.group_outcomes = self.kept = self.results = self.revised = NO_ENTRIES
        self.conflicts = self.freed = self.approvals = self.unrecorded = NO_ENTRIES
        self.trusted, self.derived, self.revisions = NO_ENTRIES, NO_ENTRIES, NONE

    def __dealloc__(self):
        PyMem_RawFree(self.places)
        PyMem_RawFree(self.text)

    cdef int add(
        self, object note, bytes encoded, uint32_t place, int64_t time, uint32_t runs
    ) except -1:
        cdef size_t start = self.text_length
        cdef Approval approval
        cdef type kind = type(note)
        if kind is Kept or kind is KeptCopy:
            return add_kept(self, note, runs, len(encoded))
        if kind is Result:
            return add_result(self, note)
        if kind is Trusted:
            return add_trusted(self, note)

        make_room(<void**>&self.places, &self.place_capacity, self.count + 1, sizeof(NotePlace))
        if start + len(encoded) > self.text_capacity:
            needed = start + len(encoded) + SPARE_BYTES
            make_room(<void**>&self.text, &self.text_capacity, needed, 1)
        memcpy(self.text + start, <const char*>encoded, len(encoded))
        self.text_length += len(encoded)
        self.places[self.count] = NotePlace(time, place, self.text_length)
        self.count += 1

        if kind is Captured:
            self.last, self.last_index = note, self.count - 1
            if note.approval:
                approval = changed_approval(self, note.approval)
                approval.runs += (note.run,)
            if note.derived:
                self.open_indexes().derived[note.run] = note.derived
                self.index_bytes += 2 * ENTRY_BYTES + len(encoded)
        elif kind is notes.Refusal:
            if runs != self.runs_at_last_refusal:
                self.runs_at_last_refusal, self.refusals_in_a_row = runs, 0
            self.refusals += 1
            self.refusals_in_a_row += 1
            self.last_refusal = self.count - 1
            if note.approval:
                changed_approval(self, note.approval).denied = True
        elif kind is notes.Covered:
            changed_approval(self, note.approval).calls = note.calls
        elif kind is notes.Forked:
            self.seed = note.seed
            for name in note.approvals:
                changed_approval(self, name).inherited = True
        elif kind not in (notes.Cleared, notes.Deleted):
            add_to_indexes(self, note, place)
        return 0

    cdef int add_unrecorded_refusal(self) except -1:
        cdef dict unrecorded = self.open_indexes().unrecorded
        unrecorded[self.last_refusal] = unrecorded.get(self.last_refusal, 0) + 1
        return 0

    cdef int distrust(self, str tool) except -1:
        """After a Reset of that tool, or for "" of all: every run that added words is cleared."""
        for source in [source for source in self.trusted if tool in ("", source[0])]:
            self.index_bytes -= 8 * (<TrustedWords>self.trusted.pop(source)).table.capacity
        return 0

    cdef Notebook open_indexes(self):
        if self.resets is NO_ENTRIES:
            self.resets, self.group_outcomes, self.kept, self.results = {}, {}, {}, {}
            self.revised, self.conflicts, self.freed, self.approvals = {}, {}, {}, {}
            self.unrecorded, self.trusted, self.derived, self.revisions = {}, {}, {}, []
            self.index_bytes = INDEXES_BYTES
        return self

    cdef Notebook copy(self):
        """Runs may start in the copy. It shares the indexes that no start adds to."""
        cdef Notebook copy = Notebook.__new__(Notebook)
        copy.places = <NotePlace*>duplicate(self.places, self.count, sizeof(NotePlace))
        copy.text = <char*>duplicate(self.text, self.text_length, 1)
        copy.count = copy.place_capacity = self.count
        copy.text_length = copy.text_capacity = self.text_length
        copy.seed = self.seed
        if self.resets is not NO_ENTRIES:
            copy.resets, copy.kept, copy.results = self.resets, self.kept, self.results
            copy.revised, copy.conflicts, copy.freed = self.revised, self.conflicts, self.freed
            copy.unrecorded, copy.revisions = self.unrecorded.copy(), self.revisions.copy()
            copy.group_outcomes, copy.approvals = self.group_outcomes.copy(), self.approvals.copy()
            copy.trusted, copy.derived = self.trusted, self.derived.copy()
        return copy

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
        return NOTEBOOK_BYTES + arrays + self.index_bytes


cdef int add_to_indexes(Notebook notebook, object note, uint32_t place) except -1:
    cdef type kind = type(note)
    notebook.open_indexes()
    notebook.index_bytes += ENTRY_BYTES
    if kind is notes.GroupOutcome:
        outcomes = notebook.group_outcomes.get(note.run, NO_ENTRIES)
        notebook.group_outcomes[note.run] = outcomes | {note.group: note.outcome}
    elif kind is notes.Revised:
        notebook.revised[note.run] = notebook.count - 1
    elif kind is notes.Conflict:
        notebook.conflicts[note.run] = notebook.count - 1
    elif kind is notes.Freed:
        notebook.freed[note.count] = place
    return 0


cdef int add_kept(Notebook notebook, object note, uint32_t runs, size_t size) except -1:
    cdef KeptValues values = notebook.open_indexes().kept.get(note.name)
    if values is None:
        values = notebook.kept[note.name] = KeptValues()
    notebook.index_bytes -= values.size
    if type(note) is Kept:
        values.write(note, runs, size)
    else:
        values.restore(note.values, note.others)
    notebook.index_bytes += values.size
    return 0


cdef int add_result(Notebook notebook, object note) except -1:
    if (old := notebook.open_indexes().results.get(note.written_key)) is not None:
        notebook.index_bytes -= ENTRY_BYTES + len(old.text)
    notebook.results[note.call_key] = notebook.results[note.written_key] = note
    notebook.index_bytes += ENTRY_BYTES + len(note.text)
    return 0


cdef int add_trusted(Notebook notebook, object note) except -1:
    cdef dict trusted = notebook.open_indexes().trusted
    cdef TrustedWords words = trusted.setdefault(note.source, TrustedWords(note.key))
    notebook.index_bytes -= 8 * words.table.capacity
    words.add_stored(note.fingerprints)
    notebook.index_bytes += 8 * words.table.capacity
    return 0


cdef Approval changed_approval(Notebook notebook, str name):
    """A new object each time, since a copy of the notebook shares the old one."""
    cdef Approval old = notebook.open_indexes().approvals.get(name)
    cdef Approval new = Approval.__new__(Approval)
    if old is None:
        new.runs = ()
        notebook.index_bytes += ENTRY_BYTES + len(name)
    else:
        new.calls, new.runs = old.calls, old.runs
        new.denied, new.inherited = old.denied, old.inherited
    notebook.approvals[name] = new
    return new
