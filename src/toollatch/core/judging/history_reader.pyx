"""What expressions read of a history: `kept`, `keys`, `trusted`, `attempted` and `used`."""


class KeptInDoubt(ExpressionError):
    """A run that would write the value is pending, or else unknown. Nobody has made an error."""

    def __init__(self, name, tool, pending):
        state = "is still running" if pending else "has an unknown outcome"
        super().__init__(f"kept.{name} is in doubt: a run of {tool} {state}")
        self.name, self.tool, self.pending = name, tool, pending


@cython.final
@cython.no_gc
cdef class HistoryReader:
    """It has a method for each of those, and lasts for one request."""

    cdef Fold fold
    cdef int64_t writer  # the run whose `keep` is reading, or -1 while a call is judged
    cdef bint trusting  # it reads for a `trust`, whose words no later outcome would take back
    cdef dict places  # each (name, kept_key) that has been read, with its key; None for none
    cdef dict rests_on  # for a `keep`: the unknown (run, owner)s whose doubt it has read
    cdef bint read_runs  # it has given something that another run's start could change

    def kept(self, str name, key):
        """The value, unless it is in doubt or unreadable."""
        cdef Timeline timeline = self.fold.timeline
        cdef KeptValues values = timeline.notebook.kept.get(name)
        if self.places is None:
            self.places = {}
        self.places[name, kept_key(key)], self.read_runs = key, True

        value = current_value(timeline, values, key)
        for number, owner in self.fold.open_writers().doubting(name, key, value):
            self.meet_doubt(name, number, owner)
        if value is None:
            if other_spellings(timeline, values, key):
                raise ExpressionError(f"kept.{name} has that number as a key in another spelling")
            return None
        if len(value.entry) == 1:
            raise ExpressionError(f"kept.{name} is unreadable until it is kept again")
        for number, owner in value.rests_on:
            state = timeline.outcome(number, owner)
            if state == SUCCEEDED:
                raise ExpressionError(f"kept.{name} left out a run of {owner} that has succeeded")
            if state != FAILED and not timeline.was_reset(run_at(timeline, number), owner):
                self.meet_doubt(name, number, owner)
        return value.entry[1]

    def keys(self, str name):
        """Those that have a value. Reading each, and each that is to come, raises if need be."""
        cdef KeptValues values = self.fold.timeline.notebook.kept.get(name) or KeptValues()
        held = [value.entry[0] for value in values.by_key.values()]
        for key in None, *self.fold.open_writers().keys_under(name):
            self.kept(name, key)
        return [key for key in held if self.kept(name, key) is not None]

    def trusted(self, str name, value):
        return is_trusted(self.fold, name, value)

    def attempted(self, str name):
        self.read_runs = True
        return has_bit(self.fold.attempted, (<CompiledTool>self.fold.policy.by_name[name]).index)

    def used(self, str rule, *per):
        """The fullest of the counts that those values name, in any spelling."""
        cdef CompiledTool owner = self.fold.policy.by_name[rule.rpartition(".")[0]]
        [limit] = [limit for limit in owner.values.limits if limit.rule == rule]
        ids, now, self.read_runs = count_ids_of(limit, list(per)), self.fold.timeline.now, True
        window, counts = limit.window, limit.counts
        amount = max([self.fold.count(limit, id).used(window, counts, now) for id in ids])
        return int(amount) if amount == int(amount) else float(amount)

    cdef int meet_doubt(self, str name, uint32_t number, str owner) except -1:
        """Raises for a verdict or a `trust`. A `keep` reads on, and notes the unknown runs."""
        cdef const StoredRun* run = run_at(self.fold.timeline, number)
        if self.writer < 0 or self.trusting and number != self.writer:
            raise KeptInDoubt(name, <str>run.tool, run.state == PENDING)
        if run.state != PENDING and number != self.writer:
            self.rests_on[number, owner] = None


cdef HistoryReader history_reader(Fold fold, int64_t writer=-1):
    cdef HistoryReader reader = HistoryReader.__new__(HistoryReader)
    reader.fold, reader.writer, reader.rests_on = fold, writer, None if writer < 0 else {}
    return reader


cdef object current_value(Timeline timeline, KeptValues values, object key):
    """The key's `KeptValue`, or None if it has none that has outlasted Reset."""
    if values is None:
        return None
    for value in values.find(key), values.others:
        if value is not None and not is_cleared(timeline, value):
            return value
    return None


cdef list other_spellings(Timeline timeline, KeptValues values, object key):
    if values is None:
        return []
    return [value for value in values.other_spellings(key) if not is_cleared(timeline, value)]


cdef inline bint is_cleared(Timeline timeline, object value) except -1:
    return timeline.was_reset(run_at(timeline, value.run), value.owner)
