"""`idempotentFor`: a call that repeats an unknown run is another try of it, with the same key."""


cdef int find_try(ConversationState conversation, Candidate candidate) except -1:
    """If the call is such a try, has it judged by a copy of the history without that run."""
    cdef Fold fold = conversation.fold
    cdef View view = candidate.own_doubts()
    candidate.fold, candidate.retried = fold, -1
    if not candidate.call.sends_key:
        return 0
    cdef Bucket* runs = in_force(candidate, view, EVERY_ARGUMENT)
    cdef const StoredRun* run = fold.holder(view, runs)
    if run == NULL or runs.pending:
        return 0
    cdef uint32_t number = run - fold.timeline.runs
    if fold.may_retry(number) and fold.lease_of(fold.tools_of(number)):
        captured = fold.timeline.captured(number)
        if candidate.values is not None and captured.call_key == candidate.values_key():
            without = fold.timeline.copy()
            without.left_out = number + 1
            run_at(without, number).state = FAILED  # so that only a count of attempts has it
            candidate.fold, candidate.retried = Fold.__new__(Fold, fold.policy, without), number
    return 0


cdef bint was_approved(Candidate candidate) except -1:
    """Whether it is a try of a run that a person in the chat approved."""
    if candidate.retried < 0:
        return False
    return run_at(candidate.fold.timeline, candidate.retried).flags & APPROVED


cdef int begin_try(
    ConversationState conversation, uint32_t number, object new, uint64_t request
) except -1:
    """`new` is what the try would have captured as a run of its own. The run keeps what it had."""
    cdef Timeline timeline = conversation.timeline
    old = timeline.captured(number)
    timeline.note(replace(
        old,
        groups=tuple(dict.fromkeys(old.groups + new.groups)),
        takes=tuple({take.count: take for take in old.takes + new.takes}.values()),
        writes=(*old.writes, *[write for write in new.writes if write not in old.writes]),
        derived=new.derived | old.derived,
        passed=tuple([group for group in old.passed if group in new.passed]),
        approval=new.approval or old.approval,
        decision=new.decision or old.decision,
        approver=new.approver or old.approver,
        violation=old.violation or new.violation,
    ))
    timeline.note(Retried(number, request, run_at(timeline, number).time, old.takes))
    return conversation.refold()
