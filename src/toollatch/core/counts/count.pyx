"""How much of a limit is used, for one combination of its `per` values.

It keeps running sums, so a decision costs the same however many runs count. The window and the
kind of runs that count are given when it is asked, so either may change.
"""

cdef struct CountEntry:  # one run's amount, or the sum of many old ones
    int64_t time  # when its run ended or, while that is pending, when its lease will
    PyObject* amount
    PyObject* run  # None once its outcome is final
    uint32_t run_hash
    int outcome

cdef struct CountEntries:
    CountEntry* items
    uint32_t count, capacity

cdef object RUNNING = Counts.RUNNING
cdef object ATTEMPTS = Counts.ATTEMPTS
cdef uint32_t FURTHEST_WAIT = 64  # entries, or runs, to look through for how long to wait


@cython.final
@cython.no_gc
cdef class Count:
    """It owns its arrays, and a reference to each entry's amount and run.

    A pending run whose lease has passed is taken to have ended then, until it really does.
    """

    cdef CountEntries pending  # in the order in which they started
    cdef CountEntries ended  # in order of time
    cdef uint32_t first  # the ended entries before this one are outside the window
    cdef int64_t horizon  # where the window starts
    cdef int64_t next_lapse
    cdef object running, in_window, failed  # sums of amounts
    cdef dict unknown  # run -> the time of its entry; None until it is needed

    def __cinit__(self):
        self.clear()

    def __dealloc__(self):
        free_all(&self.pending)
        free_all(&self.ended)

    cdef void clear(self) noexcept:
        free_all(&self.pending)
        self.next_lapse, self.running = INT64_MAX, 0
        self.clear_ended()

    cdef void clear_ended(self) noexcept:
        free_all(&self.ended)
        self.unknown, self.first, self.horizon = None, 0, INT64_MIN
        self.in_window = self.failed = 0

    cdef int take(self, object run, object amount, int64_t lease_end) except -1:
        insert(&self.pending, self.pending.count, run, amount, PENDING, lease_end)
        self.running = plus(self.running, amount)
        self.next_lapse = min(self.next_lapse, lease_end)
        return 0

    cdef int end(self, object run, object amount, int outcome, int64_t time) except -1:
        """It replaces whatever the run had here, which an operator may have freed."""
        if run is not None:
            self.withdraw(run)
        return self.add_ended(run, amount, outcome, time)

    cdef int add_ended(self, object run, object amount, int outcome, int64_t time) except -1:
        if outcome == UNKNOWN:
            self.unknown = self.unknown or {}
            self.unknown[run] = time
        cdef uint32_t place = self.after(time)
        insert(&self.ended, place, run if outcome == UNKNOWN else None, amount, outcome, time)
        if time > self.horizon:
            return self.tally(&self.ended.items[place], True)
        self.first += 1
        return 0

    cdef tuple withdraw(self, object run):
        """Takes out a pending or unknown run. Gives its (amount, outcome, time), or None."""
        if (withdrawn := self.withdraw_pending(run)) is not None:
            return withdrawn
        if self.unknown and (time := self.unknown.pop(run, None)) is not None:
            return self.withdraw_ended(run, None, UNKNOWN, time), UNKNOWN, time
        return None

    cdef tuple withdraw_pending(self, object run):
        """It looks at the latest first, since most runs end soon."""
        cdef uint32_t wanted = hash(run), place
        cdef CountEntry* entry
        for place in reversed(range(self.pending.count)):
            entry = &self.pending.items[place]
            if entry.run_hash == wanted and <object>entry.run == run:
                withdrawn = <object>entry.amount, PENDING, entry.time
                self.running = plus(self.running, negated(<object>entry.amount))
                remove(&self.pending, place)
                return withdrawn
        return None

    cdef object withdraw_ended(self, object run, object amount, int outcome, int64_t time):
        """Gives its amount. With no run, entries that are alike are interchangeable."""
        cdef uint32_t place = self.after(time)
        cdef CountEntry* entry
        while place:
            place -= 1
            entry = &self.ended.items[place]
            if entry.outcome == outcome and <object>entry.run == run:
                if run is not None or <object>entry.amount == amount:
                    amount = <object>entry.amount
                    if place >= self.first:
                        self.tally(entry, False)
                    else:
                        self.first -= 1
                    remove(&self.ended, place)
                    return amount
        return 0

    cdef object used(self, Counting limit, int64_t now):
        if now >= self.next_lapse:
            self.lapse(now)
        self.slide(now - limit.window if limit.window else INT64_MIN)
        if limit.counts is RUNNING:
            return self.running
        used = plus(self.running, self.in_window)
        return plus(used, self.failed) if limit.counts is ATTEMPTS else used

    cdef int64_t next_change(self, Counting limit) noexcept:
        """After `used`: when time alone may next change it."""
        if limit.window and self.first < self.ended.count:
            return min(self.next_lapse, self.ended.items[self.first].time + limit.window)
        return self.next_lapse

    cdef int64_t when_freed(self, Counting limit, object amount) except? -1:
        """After `used`: when the window will have freed that much, or 0 if that is not in sight."""
        cdef const CountEntry* entry
        cdef uint32_t place
        if limit.window and limit.counts is not RUNNING:
            for place in range(self.first, min(self.ended.count, self.first + FURTHEST_WAIT)):
                entry = &self.ended.items[place]
                if entry.outcome != FAILED or limit.counts is ATTEMPTS:
                    amount = plus(amount, negated(<object>entry.amount))
                    if amount <= 0:
                        return entry.time + limit.window
        return 0

    cdef uint32_t after(self, int64_t time) noexcept:
        """The place after the last ended entry of that time or earlier."""
        cdef uint32_t low = 0, high = self.ended.count, middle
        if high and self.ended.items[high - 1].time <= time:
            return high
        while low < high:
            middle = low + (high - low) // 2
            if self.ended.items[middle].time <= time:
                low = middle + 1
            else:
                high = middle
        return low

    cdef int tally(self, const CountEntry* entry, bint adding) except -1:
        amount = <object>entry.amount if adding else negated(<object>entry.amount)
        if entry.outcome == FAILED:
            self.failed = plus(self.failed, amount)
        else:
            self.in_window = plus(self.in_window, amount)
        return 0

    cdef int lapse(self, int64_t now) except -1:
        cdef uint32_t place, left = 0
        cdef CountEntry entry
        cdef list lapsed = []
        self.next_lapse = INT64_MAX
        for place in range(self.pending.count):
            entry = self.pending.items[place]
            if entry.time > now:
                self.next_lapse = min(self.next_lapse, entry.time)
                self.pending.items[place] = self.pending.items[left]
                self.pending.items[left] = entry
                left += 1
        while self.pending.count > left:  # those that have lapsed are now last
            entry = self.pending.items[self.pending.count - 1]
            lapsed.append((entry.time, <object>entry.run, <object>entry.amount))
            self.running = plus(self.running, negated(<object>entry.amount))
            remove(&self.pending, self.pending.count - 1)
        for time, run, amount in sorted(lapsed):
            self.add_ended(run, amount, UNKNOWN, time)
        return 0

    cdef int slide(self, int64_t horizon) except -1:
        if horizon == self.horizon:
            return 0
        while self.first < self.ended.count and self.ended.items[self.first].time <= horizon:
            self.tally(&self.ended.items[self.first], False)
            self.first += 1
        if horizon < self.horizon:  # the window has been made longer
            while self.first and self.ended.items[self.first - 1].time > horizon:
                self.first -= 1
                self.tally(&self.ended.items[self.first], True)
        self.horizon = horizon
        return 0


cdef int insert(
    CountEntries* entries, uint32_t place, object run, object amount, int outcome, int64_t time
) except -1:
    cdef uint32_t run_hash = hash(run)
    make_room(<void**>&entries.items, &entries.capacity, entries.count + 1, sizeof(CountEntry))
    cdef CountEntry* entry = &entries.items[place]
    memmove(entry + 1, entry, (entries.count - place) * sizeof(CountEntry))
    Py_INCREF(amount)
    Py_INCREF(run)
    entry[0] = CountEntry(time, <PyObject*>amount, <PyObject*>run, run_hash, outcome)
    entries.count += 1
    return 0


cdef void remove(CountEntries* entries, uint32_t place) noexcept:
    cdef CountEntry* entry = &entries.items[place]
    Py_XDECREF(entry.amount)
    Py_XDECREF(entry.run)
    entries.count -= 1
    memmove(entry, entry + 1, (entries.count - place) * sizeof(CountEntry))


cdef void free_all(CountEntries* entries) noexcept:
    while entries.count:
        remove(entries, entries.count - 1)
    PyMem_RawFree(entries.items)
    entries[0] = CountEntries(NULL, 0, 0)
