"""How much of a limit is used, for one combination of its `per` values.

It keeps running sums, so a decision costs the same however many runs count. The window and the
kind of runs that count are given when it is asked, so either may change.
"""

cimport cython
from libc.stdint cimport INT64_MAX, INT64_MIN

from toollatch.core.amounts cimport negated, plus
from toollatch.core.facts cimport FAILED, UNKNOWN

from bisect import bisect_right

from toollatch.rules import Counts

cdef object RUNNING = Counts.RUNNING
cdef object ATTEMPTS = Counts.ATTEMPTS
cdef Py_ssize_t FURTHEST_WAIT = 64  # entries to look through for how long to wait


class CountsNotLoaded(Exception):
    """The request has changed nothing. It can be decided once its counts have been read."""


NotLoaded = CountsNotLoaded


@cython.final
@cython.no_gc
cdef class Entry:
    """One run's amount, or the sum of many old ones."""


def time_of(Entry entry):
    return entry.time


@cython.no_gc
cdef class Count:
    """A pending run whose lease has passed is taken to have ended then, until it really does."""

    def __cinit__(self):
        self.clear()

    cdef int clear(self) except -1:
        self.pending, self.unknown, self.ended, self.first = {}, None, [], 0
        self.horizon, self.next_lapse = INT64_MIN, INT64_MAX
        self.running = self.in_window = self.failed = 0
        return 0

    cdef int take(self, object run, object amount, int64_t lease_end) except -1:
        cdef Entry entry = Entry.__new__(Entry)
        entry.run, entry.amount, entry.time = run, amount, lease_end
        self.pending[run] = entry
        self.running = plus(self.running, amount)
        self.next_lapse = min(self.next_lapse, lease_end)
        return 0

    cdef int end(self, object run, object amount, int outcome, int64_t time) except -1:
        """It replaces whatever the run had here, which an operator may have freed."""
        cdef Entry entry = Entry.__new__(Entry)
        self.withdraw(run)
        entry.run = run if outcome == UNKNOWN else None
        entry.amount, entry.time, entry.failed = amount, time, outcome == FAILED
        return self.insert(entry)

    cdef int withdraw(self, object run) except -1:
        """Takes out a pending or unknown run, if it is here."""
        cdef Entry entry = self.pending.pop(run, None)
        if entry is not None:
            self.running = plus(self.running, negated(entry.amount))
        elif self.unknown and (entry := self.unknown.pop(run, None)) is not None:
            self.remove(entry)
        return 0

    cdef int withdraw_ended(self, object amount, bint failed, int64_t time) except -1:
        """Takes out a recent run with a final outcome. Those that are alike are interchangeable."""
        cdef Entry entry
        for entry in reversed(self.ended):
            if (entry.time, entry.failed, entry.amount, entry.run) == (time, failed, amount, None):
                return self.remove(entry)
        return 0

    cdef object used(self, Counting limit, int64_t now):
        cdef int64_t window = limit.window
        if now >= self.next_lapse:
            self.lapse(now)
        self.slide(now - window if window else INT64_MIN)
        if limit.counts is RUNNING:
            return self.running
        used = plus(self.running, self.in_window)
        return plus(used, self.failed) if limit.counts is ATTEMPTS else used

    cdef int64_t next_change(self, Counting limit) except? -1:
        """After `used`: when time alone may next change it."""
        cdef int64_t window = limit.window
        if window and self.first < len(self.ended):
            return min(self.next_lapse, (<Entry>self.ended[self.first]).time + window)
        return self.next_lapse

    cdef int64_t when_freed(self, Counting limit, object amount) except? -1:
        """After `used`: when the window will have freed that much, or 0 if that is not in sight."""
        cdef Entry entry
        if limit.window and limit.counts is not RUNNING:
            for entry in self.ended[self.first:self.first + FURTHEST_WAIT]:
                if not entry.failed or limit.counts is ATTEMPTS:
                    amount = plus(amount, negated(entry.amount))
                    if amount <= 0:
                        return entry.time + limit.window
        return 0

    cdef int insert(self, Entry entry) except -1:
        if not self.ended or (<Entry>self.ended[-1]).time <= entry.time:
            self.ended.append(entry)
        else:
            self.ended.insert(bisect_right(self.ended, entry.time, key=time_of), entry)
        if entry.run is not None:
            self.unknown = self.unknown or {}
            self.unknown[entry.run] = entry
        if entry.time > self.horizon:
            return self.tally(entry, True)
        self.first += 1
        return 0

    cdef int remove(self, Entry entry) except -1:
        """Its place stays, with nothing in it."""
        if entry.time > self.horizon:
            self.tally(entry, False)
        entry.run, entry.amount = None, 0
        return 0

    cdef int tally(self, Entry entry, bint adding) except -1:
        amount = entry.amount if adding else negated(entry.amount)
        if entry.failed:
            self.failed = plus(self.failed, amount)
        else:
            self.in_window = plus(self.in_window, amount)
        return 0

    cdef int lapse(self, int64_t now) except -1:
        """Leases end in the order in which they began, or else a little late."""
        cdef list lapsed = []
        cdef Entry entry
        self.next_lapse = INT64_MAX
        for entry in self.pending.values():
            if entry.time <= now:
                lapsed.append(entry)
            elif entry.time != INT64_MAX:
                self.next_lapse = entry.time
                break
        for entry in lapsed:
            self.end(entry.run, entry.amount, UNKNOWN, entry.time)
        return 0

    cdef int slide(self, int64_t horizon) except -1:
        while self.first < len(self.ended) and (<Entry>self.ended[self.first]).time <= horizon:
            self.tally(self.ended[self.first], False)
            self.first += 1
        if horizon < self.horizon:  # the window has been made longer
            while self.first and (<Entry>self.ended[self.first - 1]).time > horizon:
                self.first -= 1
                self.tally(self.ended[self.first], True)
        self.horizon = horizon
        return 0


cdef class SharedCounts:
    """Where the core finds the counts that a toolset's conversations share."""

    cdef Count find(self, str toolset, str id):
        """A `SharedCount`, or None if it has yet to be read from a store."""
        raise NotImplementedError
