"""A count that all of a toolset's conversations share. It has facts and a clock of its own."""

cimport cython
from libc.stdint cimport INT64_MAX

from toollatch.core.amounts cimport plus
from toollatch.core.count cimport Entry
from toollatch.core.facts cimport FAILED, SUCCEEDED, UNKNOWN, check_sound

from msgspec import DecodeError

from toollatch.core import count_facts
from toollatch.rules import Counts

cdef object Took = count_facts.Took
cdef object Ended = count_facts.Ended
cdef object Line = count_facts.Line
cdef object encode = count_facts.encode

cdef Py_ssize_t FEWEST_TO_FOLD = 256  # facts
cdef Py_ssize_t MOST_EXACT = 150_000  # entries in a window, beyond which neighbours are merged
cdef size_t OBJECT_BYTES = 700
cdef size_t ENTRY_BYTES = 100


@cython.no_gc
cdef class SharedCount(Count):
    """Its holder sets its clock before each use."""

    def __cinit__(self):
        self.frees = ()
        self.fold_at = FEWEST_TO_FOLD

    def use(self, Counting limit not None):
        return self.used(limit, self.clock.now)

    def free(self, note):
        self.add(count_facts.Emptied(self.clock.now, note))

    def erase(self):
        self.clear()
        self.frees, self.facts_held, self.rewritten = (), 0, True
        if self.unsaved is not None:
            self.begin()

    cdef int add_take(self, Counting limit, str run, object amount, int64_t lease) except -1:
        if self.facts_held >= self.fold_at:
            self.fold_old_entries(limit)
        return self.add(Took(run, amount, self.clock.now + lease if lease else INT64_MAX))

    cdef int add_end(self, str run, object amount, int outcome, int64_t ago) except -1:
        return self.add(Ended(run, amount, outcome, self.clock.now - ago))

    cdef int add(self, object fact) except -1:
        if self.unsaved is not None:
            self.unsaved.append(fact)
            self.undo.append(self.held_by(fact.run) if type(fact) is Ended else None)
        if type(fact) is Took:
            self.take(fact.run, fact.amount, fact.lease_end)
        elif type(fact) is Ended:
            self.end(fact.run, fact.amount, fact.outcome, fact.time)
        else:
            self.clear()
            self.frees += ((fact.time, fact.note),)
        self.facts_held += 1
        return 0

    cdef int fold_old_entries(self, Counting limit) except -1:
        """Starts again from few facts, so that a count of any age loads in bounded time.

        Entries are merged where that changes no decision: one sum for each doubling of their age.
        A sum dates from its latest run, so under a longer window it counts too long, if anything.
        """
        cdef int64_t now = self.clock.now, window = limit.window, bucket
        cdef Py_ssize_t place
        cdef Entry entry
        cdef dict sums = {}
        self.used(limit, now)
        cdef bint running = limit.counts is Counts.RUNNING
        cdef Py_ssize_t first = len(self.ended) if running else self.first
        cdef bint crowded = len(self.ended) - first > MOST_EXACT
        if window and not crowded and first < len(self.ended) // 2:
            self.fold_at = self.facts_held + max(FEWEST_TO_FOLD, len(self.ended) // 2)
            return 0

        cdef list exact = []
        for place, entry in enumerate(self.ended):
            outcome = FAILED if entry.failed else SUCCEEDED if entry.run is None else UNKNOWN
            if place >= first and (outcome == UNKNOWN or window and not crowded):
                exact.append(Ended(entry.run, entry.amount, outcome, entry.time))
                continue
            if window and place >= first:
                bucket = -1 - (now - entry.time) // max(1, window >> 16)
            else:
                bucket = int(now - entry.time).bit_length()
            amount = sums[bucket, entry.failed].amount if (bucket, entry.failed) in sums else 0
            sums[bucket, entry.failed] = Ended(
                None, plus(amount, entry.amount), FAILED if entry.failed else SUCCEEDED, entry.time
            )
        facts = [count_facts.Emptied(*free) for free in self.frees]
        facts += sorted([*sums.values(), *exact], key=lambda ended: ended.time)
        for entry in self.pending.values():
            facts.append(Took(entry.run, entry.amount, entry.time))
        self.erase()
        for fact in facts:
            self.add(fact)
        self.fold_at = FEWEST_TO_FOLD + 2 * len(facts)
        return 0

    cdef int begin(self) except -1:
        self.unsaved, self.undo = [], []
        return 0

    cdef bint roll_back(self) except -1:
        """Takes back the unsaved facts. False if it cannot, and so must be read again."""
        if self.rewritten or any([type(f) is count_facts.Emptied for f in self.unsaved or ()]):
            return False
        while self.unsaved:
            fact, before = self.unsaved.pop(), self.undo.pop()
            self.facts_held -= 1
            self.withdraw(fact.run)
            if type(fact) is Ended and fact.outcome != UNKNOWN:
                self.withdraw_ended(fact.amount, fact.outcome == FAILED, fact.time)
            if type(before) is Took:
                self.take(before.run, before.amount, before.lease_end)
            elif before is not None:
                self.end(before.run, before.amount, UNKNOWN, before.time)
        return True

    cdef object held_by(self, object run):
        """What an open run has here, as a fact; or None."""
        cdef Entry entry = self.pending.get(run)
        if entry is not None:
            return Took(run, entry.amount, entry.time)
        entry = self.unknown.get(run) if self.unknown else None
        return None if entry is None else Ended(run, entry.amount, UNKNOWN, entry.time)

    cdef bytes encode_unsaved(self):
        line = Line(self.clock.now, self.clock.reading, self.unsaved)
        return encode(line) + b"\n" if self.unsaved else b""

    cdef int replay(self, bytes facts) except -1:
        try:
            lines = count_facts.decode_lines(facts)
        except (DecodeError, UnicodeError):
            check_sound(False)
        if lines and not self.facts_held:
            self.clock = Clock(lines[-1].now, lines[-1].reading)
        for line in lines:
            self.clock.now = max(self.clock.now, <int64_t>line.now)
            for fact in line.facts:
                self.add(fact)
        return 0

    cdef size_t footprint(self) except 0:
        return OBJECT_BYTES + ENTRY_BYTES * (len(self.ended) + 2 * len(self.pending))
