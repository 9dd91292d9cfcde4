"""The counts of a conversation's own limits, added up from what its runs took."""


@cython.final
@cython.no_gc
cdef class OwnCounts:
    """Its fold owns it, and gives it each run as that starts and as it ends."""

    cdef Policy policy
    cdef Timeline timeline
    cdef dict by_limit  # limit -> the id of a count -> the count
    cdef bint inherited  # a run that counts took under another tool's name
    cdef uint32_t last_cleared  # the place of the last Reset that the counts reflect

    def __cinit__(self, Policy policy, Timeline timeline):
        self.policy, self.timeline = policy, timeline
        self.by_limit, self.last_cleared = {}, timeline.fact_count

    cdef Count find(self, CompiledLimit limit, str id):
        """It is empty, and not kept, until a run takes from it."""
        cdef dict counts = self.by_limit.get(limit.id)
        return counts and counts.get(id) or Count.__new__(Count)

    cdef int update(self, uint32_t number, tuple tools, int64_t lease) except -1:
        cdef CompiledLimit limit
        cdef CompiledTool tool
        captured = self.timeline.captured(number)
        takes = () if captured is None else captured.takes
        for take in takes:
            if not take.shared and (limit := self.policy.limit_of(take.count)) is not None:
                self.add(number, limit, take, lease)
        for tool in tools:
            for limit in () if tool.values is None else tool.values.limits:
                if limit.inherits_runs and not any([take.count == limit.id for take in takes]):
                    self.add(number, limit, Take(limit.id, 1, limit.owner, False), lease)

    cdef int add(self, uint32_t number, CompiledLimit limit, object take, int64_t lease) except -1:
        cdef Timeline timeline = self.timeline
        cdef const StoredRun* run = run_at(timeline, number)
        if timeline.was_reset(run, take.owner) or timeline.was_reset(run, limit.owner):
            return 0
        if place_in(timeline.notebook.freed, (take.count, False)) > last_change(timeline, number):
            return 0
        self.inherited |= take.owner != limit.owner
        cdef Count count = self.opened(limit, take.count)
        if run.state == PENDING:
            return count.take(number, take.amount, run.time + lease if lease else INT64_MAX)
        count.withdraw(number)
        return count.add_ended(number, take.amount, timeline.outcome(number, take.owner), run.time)

    cdef Count opened(self, CompiledLimit limit, str id):
        cdef dict counts = self.by_limit.setdefault(limit.id, {})
        return counts.get(id) or counts.setdefault(id, Count.__new__(Count))

    cdef int add_notes(self) except -1:
        """After the runs: their earlier tries, which count as failed ones, and the adjustments."""
        cdef Notebook notebook = self.timeline.notebook
        cdef StoredNote stored
        for tries in notebook.tries.values():
            for note, place, *_ in tries:
                for take in [take for take in note.takes if not take.shared]:
                    self.add_entry(take.count, take.amount, FAILED, note.ended, place)
        for stored in notebook.adjustments:
            note = stored.read()
            since = [place for place in notebook.resets.values() if place > stored.place]
            if note.amount < 0 and self.inherited and since:
                continue  # the runs that it came off may have been cleared under another name
            for amount, time in note.entries:
                self.add_entry(note.count, amount, SUCCEEDED, time, stored.place)

    cdef int add_entry(self, str id, amount, int outcome, int64_t time, uint32_t place) except -1:
        cdef CompiledLimit limit = self.policy.limit_of(id)
        cdef uint32_t freed = place_in(self.timeline.notebook.freed, (id, False))
        if limit is not None and place > max(freed, self.timeline.last_reset(limit.owner)):
            self.opened(limit, id).add_ended(None, amount, outcome, time)

    cdef bint follow_reset(self) except -1:
        """Takes out the runs that were just cleared. False if it must be made again instead."""
        cdef CompiledLimit limit
        cdef Count count
        cdef dict counts
        if self.inherited:
            return False
        for id, counts in self.by_limit.items():
            limit = self.policy.limit_of(id)
            if self.timeline.last_reset(limit.owner) > self.last_cleared:
                for count in counts.values():
                    count.clear_ended()
                self.by_limit[id] = {k: c for k, c in counts.items() if (<Count>c).pending}
        self.last_cleared = self.timeline.fact_count
        return True


cdef uint32_t last_change(Timeline timeline, uint32_t number) except? 0:
    """The place at which the run's latest try began, or of the latest outcome that it was given."""
    cdef const StoredRun* run = run_at(timeline, number)
    cdef Notebook notebook = timeline.notebook
    cdef uint32_t began = max(run.started, place_in(notebook.recaptured, number))
    cdef uint32_t revised = place_in(notebook.revised, number)
    return max(began, run.ended, revised, place_in(notebook.conflicts, number))
