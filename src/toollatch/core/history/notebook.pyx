"""What not every timeline needs: its notes and resets, indexed. None of it depends on the rules.

Notes stay in their stored form, which is small and gives the garbage collector nothing to visit.
Of kept values and results, which can be large, only the latest stay at all.
"""

cdef dict NO_ENTRIES = {}
cdef list NONE = []
cdef object place_of = attrgetter("place")

cdef uint32_t MOST_REFUSALS = bounds.MAX_REFUSALS
cdef uint32_t MOST_IN_A_ROW = bounds.MAX_REFUSALS_IN_A_ROW

cdef size_t NOTE_BYTES = 100  # without its JSON
cdef size_t NOTEBOOK_BYTES = 290
cdef size_t INDEXES_BYTES = 1110  # while they are empty
cdef size_t ENTRY_BYTES = 200  # in one of them


@cython.final
@cython.no_gc
cdef class StoredNote:
    cdef readonly uint32_t place  # in the timeline
    cdef int64_t time
    cdef bytes encoded

    cdef object read(self):
        return notes.decode(self.encoded)


@cython.final
@cython.no_gc
cdef class Approval:
    """What has happened under the name of one person's one decision."""

    cdef tuple calls  # as in its `Covered` note; None if it has none
    cdef tuple runs  # the numbers of those that it started
    cdef bint denied
    cdef bint inherited  # from the conversation that this one was forked from
    cdef StoredNote requested, decided  # an operator's has the first, and then both


@cython.final
@cython.no_gc
cdef class Notebook:
    """Its timeline owns it."""

    cdef list stored  # its `StoredNote`s, in order
    cdef object last  # the `Captured` note that was added or read last, until its run ends
    cdef uint32_t last_place

    cdef uint32_t refusals, refusals_in_a_row, runs_at_last_refusal, last_refusal
    cdef uint64_t seed  # of a copy; otherwise 0

    # Until `open_indexes`, these are empty and shared.
    cdef dict resets  # tool name, or "" for all -> the place of its last reset
    cdef list revisions  # those that were replaced, as (the runs made by then, revision)
    cdef dict group_outcomes  # run -> group -> outcome
    cdef dict kept  # name -> `KeptValues`
    cdef dict results  # call key -> the last `Result`
    cdef dict revised  # run -> its last `Revised`, as a `StoredNote`
    cdef dict conflicts  # run -> its last `Conflict`, likewise
    cdef dict freed  # (count, whether it was adjusted) -> its last `Freed`, likewise
    cdef dict approvals  # name -> `Approval`
    cdef dict unrecorded  # the place of a `Refusal` -> how many after it were not kept
    cdef dict trusted  # the `source` of a `Trusted` note -> `TrustedWords`
    cdef dict derived  # run -> the `derived` of its `Captured` note
    cdef dict recaptured  # run -> the `Captured` that replaced its first, as a `StoredNote`
    cdef dict tries  # run -> each `Retried`, the last end's place, its own, and the last request
    cdef dict doubted  # its keys are the runs that were unknown before a `Retried` or a `Revised`
    cdef dict requests  # the `call` of a `Requested` note -> the id of its latest request
    cdef list adjustments  # the `Freed` notes that are such, as `StoredNote`s
    cdef size_t size  # in memory

    def __cinit__(self):
        self.stored, self.size = untracked_list(), NOTEBOOK_BYTES
        self.resets = self.group_outcomes = self.kept = self.results = self.revised = NO_ENTRIES
        self.conflicts = self.freed = self.approvals = self.unrecorded = self.doubted = NO_ENTRIES
        self.trusted = self.derived = self.recaptured = self.tries = self.requests = NO_ENTRIES
        self.revisions = self.adjustments = NONE

    cdef int add(
        self, object note, bytes encoded, uint32_t place, int64_t time, uint32_t runs
    ) except -1:
        cdef type kind = type(note)
        if kind is Kept or kind is KeptCopy:
            return add_kept(self, note, runs, len(encoded))
        if kind is Result:
            return add_result(self, note)
        if kind is Trusted:
            return add_trusted(self, note)

        cdef StoredNote stored = StoredNote.__new__(StoredNote)
        stored.place, stored.time, stored.encoded = place, time, encoded
        self.stored.append(stored)
        self.size += NOTE_BYTES + len(encoded) * 5 // 4  # the encoder leaves room to spare

        if kind is Captured:
            self.last, self.last_place = note, place
            if note.approval:
                add_spender(self, note.approval, note.run)
            if note.decision:
                add_spender(self, note.decision, note.run)
            if note.run < runs:
                add_to_indexes(self, note, stored)
            if note.derived:
                self.open_indexes().derived[note.run] = note.derived
                self.size += 2 * ENTRY_BYTES + len(encoded)
        elif kind is notes.Refusal:
            if runs != self.runs_at_last_refusal:
                self.runs_at_last_refusal, self.refusals_in_a_row = runs, 0
            self.refusals += 1
            self.refusals_in_a_row += 1
            self.last_refusal = place
            if note.approval:
                changed_approval(self, note.approval).denied = True
        elif kind is notes.Covered:
            changed_approval(self, note.approval).calls = note.calls
        elif kind is notes.Forked:
            self.seed = note.seed
            for name in note.approvals:
                changed_approval(self, name).inherited = True
        elif kind not in (notes.Cleared, notes.Deleted):
            add_to_indexes(self, note, stored)

    cdef int distrust(self, str tool) except -1:
        """After a Reset of that tool, or for "" of all: every run that added words is cleared."""
        for source in [source for source in self.trusted if tool in ("", source[0])]:
            self.size -= 8 * (<TrustedWords>self.trusted.pop(source)).table.capacity

    cdef Notebook open_indexes(self):
        if self.resets is NO_ENTRIES:
            self.resets, self.group_outcomes, self.kept, self.results = {}, {}, {}, {}
            self.revised, self.doubted, self.conflicts, self.freed = {}, {}, {}, {}
            self.unrecorded, self.trusted, self.derived, self.approvals = {}, {}, {}, {}
            self.recaptured, self.tries, self.requests = {}, {}, {}
            self.revisions, self.adjustments = [], []
            self.size += INDEXES_BYTES
        return self

    cdef Notebook copy(self):
        """Runs may start in the copy. It shares the indexes that no start adds to."""
        cdef Notebook copy = Notebook.__new__(Notebook)
        copy.stored, copy.seed, copy.refusals = self.stored.copy(), self.seed, self.refusals
        if self.resets is not NO_ENTRIES:
            copy.resets, copy.kept, copy.results = self.resets, self.kept, self.results
            copy.revised, copy.conflicts, copy.freed = self.revised, self.conflicts, self.freed
            copy.unrecorded, copy.revisions = self.unrecorded.copy(), self.revisions.copy()
            copy.group_outcomes, copy.approvals = self.group_outcomes.copy(), self.approvals.copy()
            copy.trusted, copy.derived = self.trusted, self.derived.copy()
            copy.recaptured, copy.tries = self.recaptured.copy(), self.tries.copy()
            copy.requests, copy.adjustments = self.requests, self.adjustments
            copy.doubted = self.doubted.copy()
        return copy

    cdef object captured_at(self, uint32_t place):
        """The `Captured` note at that place, or None."""
        if self.last is not None and place == self.last_place:
            return self.last
        if not self.stored or (<StoredNote>self.stored[-1]).place < place:
            return None
        cdef StoredNote stored = self.stored[bisect_left(self.stored, place, key=place_of)]
        if stored.place != place or type(note := stored.read()) is not Captured:
            return None
        self.last, self.last_place = note, place  # ending a run reads it several times
        return note

    cdef bint has_room_for_refusal(self, uint32_t runs) noexcept:
        if self.refusals >= MOST_REFUSALS:
            return False
        return runs != self.runs_at_last_refusal or self.refusals_in_a_row < MOST_IN_A_ROW


cdef Notebook NO_NOTES = Notebook()  # of every timeline that has yet to need its own


cdef inline uint32_t place_in(dict index, object key) except? 0:
    """Of the note that an index has under that key; 0 if there is none."""
    cdef StoredNote stored = index.get(key) if index else None
    return 0 if stored is None else stored.place


cdef int add_to_indexes(Notebook notebook, object note, StoredNote stored) except -1:
    cdef type kind = type(note)
    notebook.open_indexes()
    notebook.size += ENTRY_BYTES
    if kind is notes.GroupOutcome:
        outcomes = notebook.group_outcomes.get(note.run, NO_ENTRIES)
        notebook.group_outcomes[note.run] = outcomes | {note.group: note.outcome}
    elif kind is notes.Revised:
        notebook.revised[note.run] = stored
        if not note.groups:
            notebook.doubted[note.run] = None
    elif kind is notes.Retried:
        notebook.doubted[note.run] = None
    elif kind is notes.Conflict:
        notebook.conflicts[note.run] = stored
    elif kind is Captured:
        notebook.recaptured[note.run] = stored
    elif kind is notes.Requested:
        notebook.requests[note.call] = note.approval
        changed_approval(notebook, note.approval).requested = stored
    elif kind is notes.Decided:
        changed_approval(notebook, note.approval).decided = stored
    elif kind is notes.Freed:
        notebook.freed[note.count, note.adjusted] = stored
        if note.adjusted:
            notebook.adjustments.append(stored)


cdef int add_spender(Notebook notebook, str name, object run) except -1:
    cdef Approval approval = changed_approval(notebook, name)
    if run not in approval.runs:
        approval.runs += (run,)


cdef int add_kept(Notebook notebook, object note, uint32_t runs, size_t size) except -1:
    cdef KeptValues values = notebook.open_indexes().kept.get(note.name)
    if values is None:
        values = notebook.kept[note.name] = KeptValues()
    notebook.size -= values.size
    if type(note) is Kept:
        values.write(note, runs, size)
    else:
        values.restore(note.values, note.others)
    notebook.size += values.size


cdef int add_result(Notebook notebook, object note) except -1:
    if (old := notebook.open_indexes().results.get(note.written_key)) is not None:
        notebook.size -= ENTRY_BYTES + len(old.text)
    notebook.results[note.call_key] = notebook.results[note.written_key] = note
    notebook.size += ENTRY_BYTES + len(note.text)


cdef int add_trusted(Notebook notebook, object note) except -1:
    cdef dict trusted = notebook.open_indexes().trusted
    cdef TrustedWords words = trusted.setdefault(note.source, TrustedWords(note.key))
    notebook.size -= 8 * words.table.capacity
    words.add_stored(note.fingerprints)
    notebook.size += 8 * words.table.capacity


cdef Approval changed_approval(Notebook notebook, str name):
    """A new object each time, since a copy of the notebook shares the old one."""
    cdef Approval old = notebook.open_indexes().approvals.get(name)
    cdef Approval new = Approval.__new__(Approval)
    if old is None:
        new.runs = ()
        notebook.size += ENTRY_BYTES + len(name)
    else:
        new.calls, new.runs = old.calls, old.runs
        new.denied, new.inherited = old.denied, old.inherited
        new.requested, new.decided = old.requested, old.decided
    notebook.approvals[name] = new
    return new
