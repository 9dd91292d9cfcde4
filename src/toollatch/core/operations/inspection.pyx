"""The requests of operators: reading a conversation's record, and settling what is in doubt."""

cimport cython
from libc.stdint cimport UINT32_MAX, int64_t, uint32_t

from toollatch.core.arguments.call cimport checked_name
from toollatch.core.arguments.fingerprint cimport Arguments
from toollatch.core.counts.amounts cimport count_id
from toollatch.core.folding.conversation cimport ConversationState
from toollatch.core.history.facts cimport APPROVED, COPIED, DIRECT, PENDING, UNKNOWN
from toollatch.core.history.notebook cimport Notebook
from toollatch.core.history.timeline cimport Run, Timeline, run_at
from toollatch.core.judging.outcomes cimport Report, record_run
from toollatch.core.requests cimport Request, signature

from toollatch.core.history.notes import Cleared, Deleted, Forked, Freed, Refusal, Revised
from toollatch.core.kinds import OUTCOMES, Outcome
from toollatch.core.operations.record import Event, RecordPage, RunRecord
from toollatch.errors import FailedPrecondition, InvalidArgument

cdef tuple EVENTS = (Refusal, Cleared, Freed, Forked, Deleted)


@cython.final
cdef class Inspect(Request):
    """A page of the record. `start` is 0, or the `next_start` of the page before."""

    cdef uint32_t start, limit
    cdef bint doubtful_only

    def __cinit__(self, toolset, conversation, start=0, limit=1000, doubtful_only=False):
        self.address(toolset, conversation)
        self.start, self.limit, self.doubtful_only = start, limit, doubtful_only
        self.reads_only = self.passing = True

    cdef object apply(self, ConversationState conversation, Arguments arguments):
        cdef Timeline timeline = conversation.timeline
        cdef Notebook notes = timeline.notebook
        if notes is None or self.doubtful_only:
            notes = Notebook()
        cdef uint32_t note = notes.first_from(self.start)
        cdef uint32_t run = first_run_from(timeline, self.start)
        cdef uint32_t run_place, note_place, next_start = 0
        cdef list entries = []
        while run < timeline.run_count or note < notes.count:
            run_place = run_at(timeline, run).started if run < timeline.run_count else UINT32_MAX
            note_place = notes.places[note].place if note < notes.count else UINT32_MAX
            if len(entries) == self.limit:
                next_start = min(run_place, note_place)
                break
            if note_place < run_place:
                if type(notes.note(note)) in EVENTS:
                    entries.append(event(timeline, note))
                note += 1
            else:
                if not self.doubtful_only or is_doubtful(conversation, run):
                    entries.append(run_record(conversation, run))
                run += 1
        refusals = 0 if timeline.notebook is None else timeline.notebook.refusals
        deleted = timeline.fact_count > 0 and not conversation.in_use()
        return RecordPage(tuple(entries), next_start, timeline.run_count, refusals, deleted)


@cython.final
cdef class Settle(Request):
    """Says how a doubtful run really ended. No `failsWhen` and no agent can overrule it."""

    cdef str run, by, note
    cdef int outcome

    def __cinit__(self, toolset, conversation, run, outcome, by="", note=""):
        self.address(toolset, conversation)
        if outcome not in (Outcome.SUCCEEDED, Outcome.FAILED):
            raise InvalidArgument("a run is settled as succeeded or as failed")
        self.run, self.outcome = checked_name(run, "a run id"), outcome
        self.by, self.note = signature(by, note)

    cdef object apply(self, ConversationState conversation, Arguments arguments):
        cdef uint32_t number = conversation.known_run(self.run)
        cdef Report report = Report.__new__(Report)
        if run_at(conversation.timeline, number).state == PENDING:
            leased = conversation.fold.lease_of(conversation.fold.tools_of(number))
            if leased and not conversation.outlived_lease(number):
                raise FailedPrecondition(
                    f"run {self.run} is still within its lease, so its tool may be running: "
                    "wait for its outcome, or for the lease to end"
                )
        report.outcome, report.context = self.outcome, ""
        report.settlement = Revised(number, self.outcome, True, self.by, self.note)
        return record_run(conversation, number, report, arguments)


@cython.final
cdef class Usage(Request):
    """What is used of one of a conversation's own counts. With `free`, it is then emptied."""

    cdef object limit
    cdef str count, by, note

    def __cinit__(self, toolset, conversation, limit, list values, free=False, by="", note=""):
        self.address(toolset, conversation)
        self.limit, self.count = limit, count_id(limit, values)
        self.by, self.note = signature(by, note)
        self.reads_only = not free

    cdef object apply(self, ConversationState conversation, Arguments arguments):
        used = conversation.fold.count(self.count).used(self.limit, conversation.timeline.now)
        if used and not self.reads_only:
            conversation.timeline.note(Freed(self.count, self.limit.rule, used, self.by, self.note))
            conversation.fold.counts_by_id = None
            conversation.must_sync = True
        return used


cdef uint32_t first_run_from(Timeline timeline, uint32_t place) noexcept:
    cdef uint32_t low = 0, high = timeline.run_count, middle
    while low < high:
        middle = low + (high - low) // 2
        if run_at(timeline, middle).started < place:
            low = middle + 1
        else:
            high = middle
    return low


cdef object event(Timeline timeline, uint32_t index):
    time = timeline.notebook.places[index].time - timeline.next_stamp.offset
    return Event(time, timeline.notebook.note(index))


cdef bint is_doubtful(ConversationState conversation, uint32_t number) except -1:
    cdef const Run* run = run_at(conversation.timeline, number)
    return not run.flags & COPIED and (run.state == UNKNOWN or conversation.outlived_lease(number))


cdef object run_record(ConversationState conversation, uint32_t number):
    cdef Timeline timeline = conversation.timeline
    cdef const Run* run = run_at(timeline, number)
    cdef int64_t offset = timeline.next_stamp.offset
    outcome = OUTCOMES.get(run.state)
    ended = None if run.state == PENDING else run.time - offset
    if conversation.outlived_lease(number):
        outcome, ended = Outcome.UNKNOWN, run.time + conversation.fold.policy.lease - offset
    revised = None if timeline.notebook is None else timeline.notebook.revised.get(number)
    revision = timeline.revision_of(number)
    details = ()
    if (captured := timeline.captured(number)) is not None:
        shown = captured.shown or {}
        details = captured.approver, shown, captured.groups, captured.violation, captured.takes
    return RunRecord(
        timeline.run_id(number),
        <str>run.tool,
        outcome,
        run.start_time - offset,
        ended,
        f"{revision:016x}" if revision else "",
        run.flags & APPROVED != 0,
        not run.flags & DIRECT,
        run.flags & COPIED != 0,
        timeline.was_reset(run, <str>run.tool),
        None if revised is None else event(timeline, revised),
        *details,
    )
