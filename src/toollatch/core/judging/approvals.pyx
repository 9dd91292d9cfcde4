"""Named approvals: a yes starts one run, and a no is final."""

cdef str PREFIX = "approval:"


cdef int name_by_request(Timeline timeline, list candidates, str request_id, bint noting) except -1:
    """The id `approval:NAME:RANDOM` names a yes to each approved call of its first request."""
    if not request_id.startswith(PREFIX):
        return 0
    cdef str name = request_id[len(PREFIX):].rpartition(":")[0]
    cdef list covered = []
    cdef Candidate candidate
    for candidate in candidates:
        if name and candidate.call.approved and not candidate.approval:
            candidate.approval = name
            covered.append(forms_of(candidate.name, candidate.found))
    if covered and noting and name not in timeline.notebook.approvals:
        timeline.note(notes.Covered(name, tuple(covered)))


cdef bint is_denied(Candidate candidate) except -1:
    if not candidate.call.approved:
        return True
    cdef Approval approval = candidate.fold.timeline.notebook.approvals.get(candidate.approval)
    return approval is not None and approval.denied


cdef bint is_spent(Candidate candidate) except -1:
    """Whether its yes has no run left for this call. One that failed is given back to its call."""
    cdef Timeline timeline = candidate.fold.timeline
    cdef Approval approval = timeline.notebook.approvals.get(candidate.approval)
    if was_spent_in_format_2(candidate.fold, candidate.approval):
        return True
    if approval is None or approval.inherited or approval.requested is not None:
        return approval is not None
    cdef set forms = set(forms_of(candidate.name, candidate.found))
    cdef tuple covered = approval.calls or (forms_of_run(timeline, approval.runs[0]),)
    cdef Py_ssize_t left = sum([not forms.isdisjoint(call) for call in covered])
    cdef list live = [n for n in approval.runs if run_at(timeline, n).state != FAILED]
    for number in live:
        left -= not forms.isdisjoint(forms_of_run(timeline, number))
    return left <= 0 or len(live) >= len(covered)


cdef tuple forms_of(str tool, ArgumentList arguments):
    """Two calls are the same if they share one of these: as written, and as the tool gets it."""
    return written_key_text(tool, arguments), key_text(tool, last_key(arguments))


cdef tuple forms_of_run(Timeline timeline, object number):
    cdef const StoredRun* run = run_at(timeline, number)
    return forms_of(<str>run.tool, arguments_of(timeline, run))


cdef bint was_spent_in_format_2(Fold fold, str name) except -1:
    """That stored only a hash of the name and of the call's place in its request."""
    if not fold.timeline.run_count or run_at(fold.timeline, 0).flags & TAGGED:
        return False
    cdef uint64_t hashed = hash_text(PREFIX + name), place
    for place in range(<uint64_t>bounds.MAX_CALLS):
        if fold.run_of_request(scramble(hashed + place) & 0xFFFFFFFFULL) >= 0:
            return True
    return False
