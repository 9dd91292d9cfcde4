"""A count that all of a toolset's conversations share. It has facts and a clock of its own."""

cdef frozenset NO_IDS = frozenset()
cdef Py_ssize_t FEWEST_TO_COMPACT = 256  # facts
cdef Py_ssize_t MOST_EXACT = 150_000  # entries in a window, beyond which neighbours are merged
cdef size_t COUNT_BYTES = 700
cdef size_t COUNT_ENTRY_BYTES = 96  # with its amount


cdef SharedCount shared_count(Environment environment, str id):
    """With its clock set for the request in hand. None if it has yet to be read from a store."""
    cdef SharedCount count = <SharedCount>environment.find_count(id)
    if count is not None:
        if not count.facts_held:
            count.clock = Clock(environment.reading, environment.reading)
        tick(&count.clock, environment.reading)
        count.touched = True
    return count


@cython.final
@cython.no_gc
cdef class SharedCount(Subject):
    cdef Count sums
    cdef readonly tuple frees  # as (time, `Freed` note)
    cdef readonly frozenset linked  # the ids of the counts of its runs' other forms
    cdef list unsaved  # facts for a store; None if they need not be kept
    cdef list undo  # for each of those, what its run had here before
    cdef Py_ssize_t facts_held  # by the store
    cdef Py_ssize_t compact_at

    def __cinit__(self):
        self.sums, self.frees, self.linked = Count.__new__(Count), (), NO_IDS
        self.compact_at = FEWEST_TO_COMPACT

    cpdef use(self, CompiledLimit limit):
        return self.sums.used(limit.window, limit.counts, self.clock.now)

    def use_within(self, int64_t window, counts):
        return self.sums.used(window, counts, self.clock.now)

    def succeeded(self):
        return self.sums.succeeded()

    def free(self, note):
        if note.adjusted:
            for amount, time in self.sums.corrections(note.amount, self.clock.now):
                self.add(Ended(None, amount, SUCCEEDED, time))
        self.add(count_facts.Emptied(self.clock.now, note))
        self.must_sync = True

    cpdef int erase(self) except -1:
        self.sums = Count.__new__(Count)
        self.frees, self.linked, self.facts_held = (), NO_IDS, 0
        self.erased = self.must_sync = True
        if self.unsaved is not None:
            self.unsaved, self.undo = [], []

    cdef int add_take(
        self, CompiledLimit limit, str run, object amount, int64_t lease, bint retrying
    ) except -1:
        if self.facts_held >= self.compact_at:
            self.compact(limit)
        if retrying and (earlier := self.sums.entry_of(run)) is not None:
            # Only a count of attempts still has the try before, as it has a failed run.
            self.add(Ended(run, earlier.amount, FAILED, min(earlier.time, self.clock.now)))
        return self.add(Took(run, amount, self.clock.now + lease if lease else INT64_MAX))

    cdef int link(self, tuple ids) except -1:
        return 0 if self.linked.issuperset(ids) else self.add(count_facts.Linked(ids))

    cdef int add(self, object fact) except -1:
        before = None
        if type(fact) is Took:
            self.sums.take(fact.run, fact.amount, fact.lease_end)
        elif type(fact) is Ended:
            before = None if fact.run is None else self.sums.withdraw(fact.run)
            self.sums.add_ended(fact.run, fact.amount, fact.outcome, fact.time)
        elif type(fact) is count_facts.Reopened:
            self.sums.withdraw_ended(None, fact.amount, FAILED, fact.time)
            self.sums.add_ended(fact.run, fact.amount, UNKNOWN, fact.time)
        elif type(fact) is count_facts.Linked:
            self.linked = self.linked.union(fact.ids)
        else:
            self.sums = self.sums if fact.note.adjusted else Count.__new__(Count)
            self.frees += ((fact.time, fact.note),)
        self.facts_held += 1
        if self.unsaved is not None:
            self.unsaved.append(fact)
            self.undo.append(before)

    cdef int compact(self, CompiledLimit limit) except -1:
        """Starts again from few facts, so that a count of any age loads in bounded time.

        Entries are merged where that changes no decision: one sum for each doubling of their age.
        A sum dates from its latest run, so under a longer window it counts too long, if anything.
        """
        cdef int64_t now = self.clock.now, window = limit.window, bucket
        cdef uint32_t place
        cdef CountEntry entry
        cdef dict sums = {}
        self.sums.used(window, limit.counts, now)
        cdef uint32_t count = len(self.sums.ended)
        cdef uint32_t first = count if limit.counts is Counts.RUNNING else self.sums.first
        cdef bint crowded = count - first > MOST_EXACT
        if window and not crowded and first < count // 2:
            self.compact_at = self.facts_held + max(FEWEST_TO_COMPACT, <Py_ssize_t>count // 2)
            return 0

        cdef list exact = []
        for place, entry in enumerate(self.sums.ended):
            if place >= first and (entry.outcome == UNKNOWN or window and not crowded):
                exact.append(Ended(entry.run, entry.amount, entry.outcome, entry.time))
                continue
            if window and place >= first:
                bucket = -1 - (now - entry.time) // max(1, window >> 16)
            else:
                bucket = int(now - entry.time).bit_length()
            outcome = FAILED if entry.outcome == FAILED else SUCCEEDED
            amount = sums[bucket, outcome].amount if (bucket, outcome) in sums else 0
            amount = plus(amount, entry.amount)
            sums[bucket, outcome] = Ended(None, amount, outcome, entry.time)
        facts = [count_facts.Emptied(*free) for free in self.frees]
        if self.linked:
            facts.append(count_facts.Linked(tuple(sorted(self.linked))))
        facts += sorted([*sums.values(), *exact], key=time_of)
        facts += [Took(entry.run, entry.amount, entry.time) for entry in self.sums.pending]
        self.erase()
        for fact in facts:
            self.add(fact)
        self.compact_at = FEWEST_TO_COMPACT + 2 * len(facts)

    cdef int begin(self) except -1:
        if self.unsaved is None:
            self.unsaved, self.undo = [], []

    cdef int finish(self) except -1:
        self.unsaved = self.undo = None
        return Subject.finish(self)

    cdef bint is_empty(self) noexcept:
        return not self.facts_held

    cdef bint roll_back(self) except -1:
        """A busy count loses many races, and would take long to read again after each."""
        cdef CountEntry before
        if self.erased or any([type(f) not in (Took, Ended) for f in self.unsaved or ()]):
            return False
        if any([fact.run in (self.sums.unknown or ()) for fact in self.unsaved or ()]):
            return False  # the race's winner may have ended that same run
        while self.unsaved:
            fact, before = self.unsaved.pop(), self.undo.pop()
            self.facts_held -= 1
            if type(fact) is Took:
                self.sums.withdraw_pending(fact.run)
            else:
                self.sums.withdraw_ended(None, fact.amount, fact.outcome, fact.time)
            if before is not None and before.outcome == PENDING:
                self.sums.take(fact.run, before.amount, before.time)
            elif before is not None:
                self.sums.add_ended(fact.run, before.amount, before.outcome, before.time)
        return True

    cdef bytes new_facts(self):
        line = Line(self.clock.now, self.clock.reading, self.unsaved)
        return encode_json(line) + b"\n" if self.unsaved else b""

    cdef int replay(self, bytes facts) except -1:
        try:
            lines = count_facts.decode_lines(facts)
        except (DecodeError, UnicodeError):
            check_sound(False)
        if lines and not self.facts_held:
            self.clock = Clock(lines[-1].now, lines[-1].reading)
        for line in lines:
            if line.now > self.clock.now:  # with its reading, or the time since ours counts twice
                self.clock = Clock(line.now, max(self.clock.reading, <int64_t>line.reading))
            for fact in line.facts:
                self.add(fact)

    cdef size_t footprint(self) noexcept:
        cdef size_t entries = len(self.sums.ended) + 2 * len(self.sums.pending)
        return COUNT_BYTES + COUNT_ENTRY_BYTES * entries
