"""Fork, as two requests: one reads the parent's history, and the other gives it to the copy."""

cdef tuple NOT_COPIED = (
    notes.Covered, notes.Deleted, notes.Forked, notes.Refusal, notes.Requested, notes.Decided
)


@cython.final
cdef class ReadForFork(Request):
    """Gives the request that writes the copy."""

    cdef WriteFork write

    def __cinit__(self, toolset, conversation, new_conversation):
        self.address(toolset, conversation)
        self.reads_only = True
        self.write = WriteFork(toolset, new_conversation)

    cdef object apply(self, Subject subject):
        cdef ConversationState conversation = <ConversationState>subject
        cdef Timeline timeline = conversation.as_of_now().timeline
        approvals = tuple(timeline.notebook.approvals)
        self.write.facts = facts_of(timeline, conversation.fold.policy.catalog.user_event)
        self.write.clock = conversation.clock
        self.write.origin = notes.Forked(self.conversation, timeline.seed(), approvals)
        return self.write


@cython.final
cdef class WriteFork(Request):
    cdef list facts  # as (place, kind, time, ...), in order
    cdef Clock clock
    cdef object origin

    def __cinit__(self, toolset, conversation):
        self.address(toolset, conversation)
        self.creates = True

    cdef object apply(self, Subject subject):
        cdef ConversationState conversation = <ConversationState>subject
        cdef Timeline timeline = conversation.timeline
        cdef Stamp stamp = Stamp(timeline.next_stamp.revision, self.clock.now - self.clock.reading)
        cdef uint32_t number
        if conversation.in_use():
            raise FailedPrecondition(
                f"the conversation {quoted(self.conversation)} exists: fork to an id that is new"
            )
        conversation.drop_fold()
        timeline.seed()
        timeline.next_stamp = stamp
        for fact in self.facts:
            add(timeline, fact)
        conversation.clock = self.clock
        timeline.now, timeline.next_stamp = self.clock.now, stamp
        for number in range(timeline.run_count):
            if run_at(timeline, number).state == PENDING:
                timeline.end(number, UNKNOWN)
        timeline.note(self.origin)
        conversation.must_sync = True


cdef list facts_of(Timeline timeline, str user_event):
    """A copy knows the requests that spent an approval, and those that named a message."""
    cdef list facts = []
    cdef const StoredRun* run
    cdef tuple start
    cdef StoredNote stored
    cdef KeptValues kept
    cdef TrustedWords words
    cdef uint32_t number
    for number in range(timeline.run_count):
        run = run_at(timeline, number)
        items = bytes_of(arguments_of(timeline, run))
        known = <str>run.tool == user_event if run.flags & DIRECT else run.flags & APPROVED
        request = run.request if known else 0
        start = <str>run.tool, items, request, run.flags, timeline.revision_of(number)
        facts.append((run.started, STARTED, run.start_time, start))
        if run.state != PENDING:
            facts.append((run.ended, ENDED, run.time, (number, run.state)))
    facts += [(place, RESET, None, tool) for tool, place in timeline.notebook.resets.items()]
    for stored in timeline.notebook.stored:
        if type(note := stored.read()) is Captured:
            note = replace(note, takes=tuple([take for take in note.takes if not take.shared]))
        elif type(note) is Retried:
            note = replace(note, request=0)
        if type(note) not in NOT_COPIED:
            facts.append((stored.place, NOTE, stored.time, note))
    facts.sort()
    for name, kept in timeline.notebook.kept.items():
        facts.append((0, NOTE, None, KeptCopy(name, list(kept.by_key.values()), kept.others)))
    for source, words in timeline.notebook.trusted.items():
        facts.append((0, NOTE, None, Trusted(source, words.key, words.stored())))
    return facts


cdef int add(Timeline timeline, tuple fact) except -1:
    cdef bytes items
    cdef int flags
    _, kind, time, details = fact
    if time is not None:
        timeline.now = time
    if kind == STARTED:
        tool, items, request, flags, timeline.next_stamp.revision = details
        tag = new_tag() if flags & TAGGED else 0
        timeline.start(tool, unpacked(flags, items), request, flags & ~GROUP_UNKNOWN | COPIED, tag)
    elif kind == ENDED:
        timeline.end(details[0], details[1])
    elif kind == RESET:
        timeline.reset(details)
    else:
        timeline.note(details)
