"""What operators, and their programs, do to a conversation."""


@cython.final
cdef class Settle(Request):
    """Says how a doubtful run really ended. No `failsWhen` can overrule it."""

    cdef str run, by, note
    cdef str result, arguments  # each is None if it is not given, and so is `context`
    cdef int outcome

    def __cinit__(
        self, toolset, conversation, run, outcome, by="", note="", result=UNSET, arguments=None,
        context=None,
    ):
        self.address(toolset, conversation)
        if outcome not in (Outcome.SUCCEEDED, Outcome.FAILED):
            raise InvalidArgument("a run is settled as succeeded or as failed")
        self.run, self.outcome = checked_name(run, "a run id"), outcome
        self.by, self.note = signature(by, note)
        self.result = None if result is UNSET else result_text(result)
        self.arguments = None if arguments is None else json_text(arguments, "the arguments")
        self.context = None if context is None else context_text(context)

    cdef object apply(self, Subject subject):
        cdef ConversationState conversation = <ConversationState>subject
        cdef uint32_t number = conversation.known_run(self.run)
        cdef RunReport report = RunReport.__new__(RunReport)
        conversation.expire_leases()
        if problem := self.problem(conversation.fold, number):
            raise FailedPrecondition(f"run {self.run} {problem}")
        report.outcome, report.context, report.result = self.outcome, self.context, self.result
        report.run_id, report.arguments, report.validated = self.run, self.arguments, ""
        report.settlement = notes.Revised(number, self.outcome, True, self.by, self.note)
        return record_run(conversation, number, report)

    cdef str problem(self, Fold fold, uint32_t number):
        cdef const StoredRun* run = run_at(fold.timeline, number)
        cdef Fingerprinter given = fingerprinter_of(fold)
        if (latest := fold.timeline.try_id(number)) != self.run:
            return f"was tried again as {latest}, which may have taken effect: look it up again"
        if run.state == PENDING and fold.lease_of(fold.tools_of(number)):
            return (
                "is still within its lease, so its tool may be running: "
                "wait for its outcome, or for the lease to end"
            )
        if self.arguments is not None:
            given.read(self.arguments)
            if not has_form(arguments_of(fold.timeline, run), written_key(given.found)):
                return "had other arguments than those given: check that this is the run"
        return None


@cython.final
cdef class Decide(Request):
    """Approves or denies a request. The first decision is final."""

    cdef object decision

    def __cinit__(self, toolset, conversation, approval, bint approved, by, note):
        self.address(toolset, conversation)
        approval = checked_name(approval, "a request's id")
        self.decision = notes.Decided(approval, "", approved, *signature(by, note))

    cdef object apply(self, Subject subject):
        decide_request(<ConversationState>subject, self.decision)


@cython.final
cdef class ExpireLeases(Request):
    """Stores the ends of leases. Gives when the next one ends, and when each doubt started."""

    def __cinit__(self, toolset, conversation):
        self.address(toolset, conversation)
        self.transient = True

    cdef object apply(self, Subject subject):
        (<ConversationState>subject).expire_leases()
        cdef Fold fold = (<ConversationState>subject).fold
        cdef Timeline timeline = fold.timeline
        offset, later = timeline.next_stamp.offset, range(timeline.first_open, timeline.run_count)
        starts = [run_at(timeline, n).start_time - offset for n in later if is_doubtful(fold, n)]
        return int(fold.next_lease_end()) - offset, starts


@cython.final
cdef class Usage(Request):
    """What is used of one of a conversation's own counts. With `freeing`, it is then changed."""

    cdef object limit, freeing
    cdef list ids

    def __cinit__(self, toolset, conversation, limit, list ids, freeing=None):
        self.address(toolset, conversation)
        self.limit, self.ids, self.freeing = limit, ids, freeing
        self.reads_only = freeing is None
        self.creates = freeing is not None and (freeing.adjust or 0) > 0

    cdef object apply(self, Subject subject):
        cdef ConversationState conversation = <ConversationState>subject
        cdef Fold fold = conversation.as_of_now().fold
        named = fullest([use_of(fold, self.limit, id) for id in self.ids])
        if self.reads_only:
            return named
        self.freeing.check(named)
        conversation.expire_leases()
        fold = conversation.fold
        ids = with_other_forms(fold.timeline, self.limit, self.ids)
        uses = [use_of(fold, self.limit, id) for id in ids]
        for use in uses:
            if (note := self.freeing.note_on(use)) is not None:
                if note.adjusted:
                    count = fold.count(self.limit, use.id)
                    count.used(self.limit.window, self.limit.counts, fold.timeline.now)
                    entries = count.corrections(note.amount, fold.timeline.now)
                    note = replace(note, entries=tuple(entries))
                fold.timeline.note(note)
                fold.own_counts = None
                conversation.must_sync = True
        return fullest(uses)


cdef object use_of(Fold fold, object limit, str id):
    cdef dict frees = fold.timeline.notebook.freed
    stored = [frees[id, adjusted] for adjusted in (False, True) if (id, adjusted) in frees]
    cdef StoredNote freed = max(stored, key=place_of, default=None)
    last_free = None if freed is None else (time_of_note(fold.timeline, freed), freed.read())
    cdef Count count = fold.count(limit, id)
    used = count.used(limit.window, limit.counts, fold.timeline.now)
    return Use(limit, id, used, last_free, succeeded=count.succeeded())


cdef list with_other_forms(Timeline timeline, object limit, list ids):
    """Those counts, and each that one of their runs took from under another form of its values."""
    cdef dict found = dict.fromkeys(ids)
    cdef set linked = set()
    cdef uint32_t number
    for number in range(timeline.run_count):
        if (captured := timeline.captured(number)) is not None:
            linked.add(frozenset([t.count for t in captured.takes if t.count.startswith(limit.id)]))
    while touching := [forms for forms in linked if not forms.isdisjoint(found)]:
        linked.difference_update(touching)
        found.update(dict.fromkeys(sorted(frozenset().union(*touching))))
    return list(found)
