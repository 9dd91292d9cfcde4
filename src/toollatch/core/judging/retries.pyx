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


cdef bint was_approved(Candidate candidate) except -1:
    """Whether it is a try of a run that a person in the chat approved."""
    if candidate.retried < 0:
        return False
    return run_at(candidate.fold.timeline, candidate.retried).flags & APPROVED


cdef bint is_earlier_try(Timeline timeline, uint64_t request) except -1:
    """Whether the request started a try that a later one has replaced."""
    tries = [one for earlier in timeline.notebook.tries.values() for one in earlier]
    return request and any([request == sent for *_, sent in tries])


cdef bint has_moved(Candidate candidate) except -1:
    """Whether a try's context puts it under another count than its run: it is another purchase."""
    cdef Claim claim
    taken = {take.count for take in candidate.fold.timeline.captured(candidate.retried).takes}
    for claim in candidate.claims or ():
        owner = <CompiledTool>candidate.fold.policy.by_name[claim.limit.owner]
        if not owner.shadow and any(["context" in one.reads for one in claim.limit.per]):
            counts = {id for id in taken if id.startswith(claim.limit.id)}
            if counts and counts.isdisjoint((claim.id, *(claim.linked or ()))):
                return True
    return False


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
