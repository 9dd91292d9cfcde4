"""A conversation's record, as operators read it."""

cdef tuple EVENTS = (
    notes.Refusal, notes.Cleared, notes.Freed, notes.Forked, notes.Deleted, notes.Decided
)
cdef tuple REPORTED = ("result", "args", "context")


@cython.final
cdef class Inspect(Request):
    """A page of the record. `start` is 0, or the `next_start` of the page before.

    With a `policy`, the record is read by that, and not by the rules in force.
    """

    cdef uint32_t start, limit
    cdef bint doubtful_only

    def __cinit__(
        self, toolset, conversation, start=0, limit=1000, doubtful_only=False, Policy policy=None
    ):
        self.address(toolset, conversation)
        self.policy = policy
        self.start, self.limit, self.doubtful_only = start, limit, doubtful_only
        self.reads_only = self.transient = True

    cdef object apply(self, Subject subject):
        cdef Fold fold = (<ConversationState>subject).as_of_now().fold
        cdef Timeline timeline = fold.timeline
        cdef list stored = [] if self.doubtful_only else timeline.notebook.stored
        cdef uint32_t note = bisect_left(stored, self.start, key=place_of)
        cdef uint32_t run = first_run_from(timeline, self.start)
        cdef uint32_t run_place, note_place, next_start = 0
        cdef list entries = [], places = []
        while run < timeline.run_count or note < len(stored):
            run_place = run_at(timeline, run).started if run < timeline.run_count else UINT32_MAX
            note_place = stored[note].place if note < len(stored) else UINT32_MAX
            if len(entries) == self.limit:
                next_start = min(run_place, note_place)
                break
            if note_place < run_place:
                if type((entry := event(timeline, stored[note])).what) in EVENTS:
                    entries.append(entry)
                    places.append(note_place)
                note += 1
            else:
                if not self.doubtful_only or is_doubtful(fold, run):
                    entries.append(run_record(fold, run))
                    places.append(run_place)
                run += 1
        refusals = timeline.notebook.refusals + sum(timeline.notebook.unrecorded.values())
        return RecordPage(tuple(entries), places, next_start, timeline.run_count, refusals)


cdef uint32_t first_run_from(Timeline timeline, uint32_t place) except? 0:
    return bisect_left(range(timeline.run_count), place, key=lambda n: run_at(timeline, n).started)


cdef object event(Timeline timeline, StoredNote stored):
    unrecorded = timeline.notebook.unrecorded.get(stored.place, 0)
    return Event(time_of_note(timeline, stored), stored.read(), unrecorded)


cdef int64_t time_of_note(Timeline timeline, StoredNote stored) noexcept:
    return stored.time - timeline.next_stamp.offset


cdef bint is_doubtful(Fold fold, uint32_t number) except -1:
    cdef const StoredRun* run = run_at(fold.timeline, number)
    if run.state == PENDING or run.flags & COPIED or not is_open(run):
        return False
    cdef CompiledTool own = fold.policy.by_name.get(<str>run.tool)
    return own is None or not own.read_only or holds_something_up(fold, number)


cdef bint holds_something_up(Fold fold, uint32_t number) except -1:
    """Whether some call could be refused only because this run is unknown."""
    cdef const StoredRun* run = run_at(fold.timeline, number)
    cdef tuple tools = fold.tools_of(number)
    cdef CompiledTool tool
    cdef View view
    for tool in tools:
        if tool.undoes_grants:
            return True
        for view in tool.views:
            if view.purpose in (COUNTS, BLOCKS) and fold.standing(tool, view.purpose, run) == HOLDS:
                return True
        for limit in () if tool.values is None else tool.values.limits:
            if limit.counts is Counts.RUNS:
                return True
    return len(writes_of(fold.timeline, number, tools)) > 0


cdef object run_record(Fold fold, uint32_t number):
    cdef Timeline timeline = fold.timeline
    cdef const StoredRun* run = run_at(timeline, number)
    cdef int64_t offset = timeline.next_stamp.offset
    revised = timeline.notebook.revised.get(number)
    revision = timeline.revision_of(number)
    conflict = None
    if timeline.in_conflict(number):
        conflict = time_of_note(timeline, timeline.notebook.conflicts[number])
    captured = timeline.captured(number) or Captured(number)
    return RunRecord(
        id=timeline.try_id(number),
        tool=<str>run.tool,
        outcome=OUTCOMES.get(run.state),
        started=run.start_time - offset,
        ended=None if run.state == PENDING else run.time - offset,
        revision=f"{revision:016x}" if revision else "",
        approved=bool(run.flags & APPROVED or captured.decision),
        admitted=not run.flags & DIRECT,
        copied=run.flags & COPIED != 0,
        reset=timeline.was_reset(run, <str>run.tool),
        revised=None if revised is None else event(timeline, revised),
        doubtful=is_doubtful(fold, number),
        unknown_groups=timeline.unknown_groups(number) if run.state == SUCCEEDED else (),
        conflict=conflict,
        approval=captured.decision or captured.approval,
        approver=captured.approver,
        shown=captured.shown or {},
        groups=captured.groups,
        violation=captured.violation,
        takes=captured.takes,
        reset_groups=tuple([name for name in captured.groups if timeline.was_reset(run, name)]),
        needs_report=needs_report(fold, number) if is_open(run) else (),
        key=timeline.run_key(number),
        tries=len(timeline.earlier_tries(number)) + 1,
        trace=captured.trace,
    )


cdef tuple needs_report(Fold fold, uint32_t number):
    """The names that it would keep from what only an agent's report has."""
    cdef const StoredRun* run = run_at(fold.timeline, number)
    cdef CompiledTool tool
    cdef CompiledKeep keep
    cdef set names = set()
    for tool in fold.tools_of(number):
        is_unsettled = run.state != SUCCEEDED or tool.name in fold.timeline.unknown_groups(number)
        if tool.values is not None and is_unsettled and not fold.timeline.was_reset(run, tool.name):
            for keep in tool.values.keeps:
                for part in keep.value, keep.each, None if keep.key_rule else keep.key:
                    if part is not None and not part.reads.isdisjoint(REPORTED):
                        names.add(keep.name)
    return tuple(sorted(names))
