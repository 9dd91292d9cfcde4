"""How much of a limit is used, for one combination of its `per` values.

It keeps running sums, so a decision costs the same however many runs count. The window and the
kind of runs that count are given when it is asked, so either may change.
"""

cdef object RUNNING = Counts.RUNNING
cdef object ATTEMPTS = Counts.ATTEMPTS
cdef uint32_t FURTHEST_WAIT = 64  # entries, or runs, to look through for how long to wait
cdef object time_of = attrgetter("time")


@cython.final
@cython.no_gc
cdef class CountEntry:
    """One run's amount, or the sum of many old ones."""

    cdef readonly int64_t time  # when its run ended or, while that is pending, when its lease will
    cdef object amount
    cdef object run  # None once its outcome is final
    cdef uint32_t run_hash
    cdef int outcome


cdef CountEntry count_entry(object run, object amount, int outcome, int64_t time):
    cdef CountEntry entry = CountEntry.__new__(CountEntry)
    entry.run, entry.run_hash = run, hash(run)
    entry.amount, entry.outcome, entry.time = amount, outcome, time
    return entry


@cython.final
@cython.no_gc
cdef class Count:
    """A pending run whose lease has passed is taken to have ended then, until it really does."""

    cdef list pending  # entries, in the order in which they started
    cdef list ended  # in order of time
    cdef Py_ssize_t first  # the ended entries before this one are outside the window
    cdef int64_t horizon  # where the window starts
    cdef int64_t next_lapse
    cdef object running, in_window, failed  # sums of amounts
    cdef dict unknown  # run -> the time of its entry; None until it is needed

    def __cinit__(self):
        self.pending, self.next_lapse, self.running = untracked_list(), INT64_MAX, 0
        self.clear_ended()

    cdef int clear_ended(self) except -1:
        self.ended, self.unknown, self.first, self.horizon = untracked_list(), None, 0, INT64_MIN
        self.in_window = self.failed = 0

    cdef int take(self, object run, object amount, int64_t lease_end) except -1:
        self.pending.append(count_entry(run, amount, PENDING, lease_end))
        self.running = plus(self.running, amount)
        self.next_lapse = min(self.next_lapse, lease_end)

    cdef int add_ended(self, object run, object amount, int outcome, int64_t time) except -1:
        if outcome == UNKNOWN:
            self.unknown = self.unknown or {}
            self.unknown[run] = time
        entry = count_entry(run if outcome == UNKNOWN else None, amount, outcome, time)
        self.ended.insert(self.after(time), entry)
        if time > self.horizon:
            return self.tally(entry, True)
        self.first += 1

    cdef CountEntry withdraw(self, object run):
        """Takes out a pending or unknown run. Gives its entry, or None."""
        if (withdrawn := self.withdraw_pending(run)) is not None:
            return withdrawn
        if self.unknown and (time := self.unknown.pop(run, None)) is not None:
            return self.withdraw_ended(run, None, UNKNOWN, time)
        return None

    cdef CountEntry withdraw_pending(self, object run):
        """It looks at the latest first, since most runs end soon."""
        cdef uint32_t wanted = hash(run)
        cdef Py_ssize_t place
        for place in reversed(range(len(self.pending))):
            entry = <CountEntry>self.pending[place]
            if entry.run_hash == wanted and entry.run == run:
                self.running = plus(self.running, negated(entry.amount))
                return self.pending.pop(place)
        return None

    cdef CountEntry withdraw_ended(self, object run, object amount, int outcome, int64_t time):
        """With no run, entries that are alike are interchangeable."""
        cdef Py_ssize_t place
        for place in reversed(range(self.after(time))):
            entry = self.ended_at(place)
            if entry.outcome == outcome and entry.run == run:
                if run is not None or entry.amount == amount:
                    if place >= self.first:
                        self.tally(entry, False)
                    else:
                        self.first -= 1
                    return self.ended.pop(place)
        return None

    cdef object used(self, int64_t window, object counts, int64_t now):
        if now >= self.next_lapse:
            self.lapse(now)
        self.slide(now - window if window else INT64_MIN)
        if counts is RUNNING:
            return self.running
        used = plus(self.running, self.in_window)
        return plus(used, self.failed) if counts is ATTEMPTS else used

    cdef int64_t next_change(self, CompiledLimit limit) except? -1:
        """After `used`: when time alone may next change it."""
        if limit.window and self.first < len(self.ended):
            return min(self.next_lapse, self.ended_at(self.first).time + limit.window)
        return self.next_lapse

    cdef int64_t when_freed(self, CompiledLimit limit, object amount) except? -1:
        """After `used`: when the window will have freed that much, or 0 if that is not in sight."""
        cdef CountEntry entry
        if limit.window and limit.counts is not RUNNING:
            for entry in self.ended[self.first:self.first + FURTHEST_WAIT]:
                if entry.outcome != FAILED or limit.counts is ATTEMPTS:
                    amount = plus(amount, negated(entry.amount))
                    if amount <= 0:
                        return entry.time + limit.window
        return 0

    cdef CountEntry entry_of(self, object run):
        """That of a pending or unknown run, or None."""
        cdef CountEntry entry
        cdef list entries = self.pending
        if self.unknown and (time := self.unknown.get(run)) is not None:
            entries = self.ended[self.after(time - 1):self.after(time)]
        for entry in entries:
            if entry.run == run:
                return entry
        return None

    cdef dict successes(self):
        """After `used`: what the runs that succeeded add to it, by their time."""
        cdef dict amounts = {}
        cdef CountEntry entry
        for entry in self.ended[self.first:]:
            if entry.outcome == SUCCEEDED:
                amounts[entry.time] = plus(amounts.get(entry.time, 0), entry.amount)
        return amounts

    cdef object succeeded(self):
        return reduce(plus, self.successes().values(), 0)

    cdef list corrections(self, object change, int64_t now):
        """After `used`: the (amount, time)s of entries that change it by at most so much.

        One below zero has the time of the runs that it comes off, to leave the window with them.
        """
        if change > 0:
            return [(change, now)]
        cdef list entries = []
        for time, amount in self.successes().items():
            if off := max(change, negated(amount)):
                entries.append((off, time))
                change = plus(change, negated(off))
        return entries

    cdef inline CountEntry ended_at(self, Py_ssize_t place):
        return <CountEntry>self.ended[place]

    cdef Py_ssize_t after(self, int64_t time) except -1:
        """The place after the last ended entry of that time or earlier."""
        if not self.ended or self.ended_at(len(self.ended) - 1).time <= time:
            return len(self.ended)
        return bisect_right(self.ended, time, key=time_of)

    cdef int tally(self, CountEntry entry, bint adding) except -1:
        amount = entry.amount if adding else negated(entry.amount)
        if entry.outcome == FAILED:
            self.failed = plus(self.failed, amount)
        else:
            self.in_window = plus(self.in_window, amount)

    cdef int lapse(self, int64_t now) except -1:
        cdef CountEntry entry
        cdef list lapsed = [entry for entry in self.pending if entry.time <= now]
        self.pending[:] = [entry for entry in self.pending if entry.time > now]
        self.next_lapse = min([entry.time for entry in self.pending], default=INT64_MAX)
        for entry in sorted(lapsed, key=time_of):
            self.running = plus(self.running, negated(entry.amount))
            self.add_ended(entry.run, entry.amount, UNKNOWN, entry.time)

    cdef int slide(self, int64_t horizon) except -1:
        while self.first < len(self.ended) and self.ended_at(self.first).time <= horizon:
            self.tally(self.ended_at(self.first), False)
            self.first += 1
        if horizon < self.horizon:  # the window has been made longer
            while self.first and self.ended_at(self.first - 1).time > horizon:
                self.first -= 1
                self.tally(self.ended_at(self.first), True)
        self.horizon = horizon
