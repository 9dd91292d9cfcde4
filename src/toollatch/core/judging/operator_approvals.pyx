"""Approval by an operator: a call leaves a request, and is judged afresh once that is decided."""


cdef str shown_context(dict shown):
    """A request is filed under its call's `values_key` and then this, which may be empty."""
    context = {name: value for name, value in (shown or {}).items() if name.startswith(CONTEXT)}
    return msgspec.json.encode(context, order="sorted").decode() if context else ""


cdef Approval request_of(Candidate candidate):
    """The call's latest, unless it has lapsed or its yes is spent. A no holds in any context."""
    cdef Timeline timeline = candidate.fold.timeline
    cdef dict requests = timeline.notebook.requests
    if not requests or candidate.values is None:
        return None
    cdef Approval approval, own = None
    call, approvals = candidate.values_key(), timeline.notebook.approvals
    for key, id in requests.items():
        if key.startswith(call) and not has_lapsed(timeline, approval := approvals[id]):
            if approval.decided is not None and not approval.decided.read().approved:
                return approval
            own = approval if key == call + shown_context(candidate.shown()) else own
    return None if own and any([run_at(timeline, n).state != FAILED for n in own.runs]) else own


cdef bint has_lapsed(Timeline timeline, Approval approval, int64_t within=INT64_MAX) except -1:
    cdef StoredNote latest = approval.decided or approval.requested
    return timeline.now - latest.time >= min(within, approval.requested.read().within)


cdef object check_operators_no(Candidate candidate):
    """It also finds the call's yes, which its run spends whether or not a rule still asks."""
    cdef Approval approval = request_of(candidate)
    if approval is None or approval.decided is None:
        return None
    if (decision := approval.decided.read()).approved:
        candidate.decision = decision
        return None
    message = wording.approval_denied(candidate.name, decision.note)
    verdict = candidate.refusal(Reason.APPROVAL_DENIED, approval.requested.read().rule, message)
    return replace(verdict, allowed=False, by_operator=True, approval=decision.approval)


cdef object ask_operator(Candidate candidate, CompiledTool tool):
    """None if the call has its yes, or is another try of a run that had one."""
    cdef Timeline timeline = candidate.fold.timeline
    if candidate.retried >= 0 and (run := timeline.captured(candidate.retried)).decision:
        if shown_context(run.shown) == shown_context(candidate.shown()):
            return None
    cdef Approval approval = None if candidate.shadow else request_of(candidate)
    if candidate.decision is not None:
        approval = timeline.notebook.approvals[candidate.decision.approval]
        if not has_lapsed(timeline, approval, tool.operator_within):  # which may be shorter now
            return None
    waiting = approval is not None and approval.decided is None
    id = approval.requested.read().approval if waiting else ""
    candidate.within, message = tool.operator_within, wording.operator_needed(candidate.name)
    verdict = candidate.refusal(Reason.APPROVAL_NEEDED, f"{tool.name}.needsApproval", message)
    return replace(verdict, by_operator=True, approval=id)


cdef object leave_request(ConversationState conversation, Candidate candidate, object verdict):
    """Gives the verdict with the new request's id or, past a bound, with why there is none."""
    cdef Timeline timeline = conversation.timeline
    cdef Environment environment = conversation.fold.policy.environment
    cdef Approval approval
    cdef int waiting = 0
    for id in timeline.notebook.requests.values():
        approval = timeline.notebook.approvals[id]
        waiting += approval.decided is None and not has_lapsed(timeline, approval)
    if waiting >= bounds.MAX_OPEN_REQUESTS:
        return replace(verdict, message=wording.too_many_requests(candidate.name))
    if len(encode_json(arguments := candidate.converted())) > bounds.MAX_APPROVAL_BYTES:
        return replace(verdict, message=wording.too_large_to_approve(candidate.name))
    id = f"{environment.reading + candidate.within:014x}{os.urandom(5).hex()}"
    shown = candidate.shown()
    call = candidate.values_key() + shown_context(shown)
    note = notes.Requested(id, call, candidate.name, verdict.rule, candidate.within, shown)
    timeline.note(note)
    conversation.must_sync = True
    environment.items.append(request_item(conversation, note, arguments))
    event = {"type": "approval.requested", "conversation": conversation.id, "tool": note.tool}
    environment.items.append(event | {"approval": id, "rule": note.rule, "shown": shown or {}})
    return replace(verdict, approval=id)


cdef object request_item(ConversationState conversation, object note, dict arguments):
    lapses = int(note.approval[:14], 16)
    known = note.approval, conversation.id, note.tool, note.rule, lapses - note.within, lapses
    return items.ApprovalRequest(*known, note.shown or {}, arguments)


cdef int decide_request(ConversationState conversation, object decision) except -1:
    """`decision` is a `Decided` note that lacks what the request says."""
    cdef Timeline timeline = conversation.timeline
    cdef Environment environment = conversation.fold.policy.environment
    cdef Approval approval = timeline.notebook.approvals.get(decision.approval)
    if approval is None or approval.requested is None or has_lapsed(timeline, approval):
        environment.items.append(items.Dropped(decision.approval))
        raise NotFound(f"the request {quoted(decision.approval)} has lapsed, or does not exist")
    if approval.decided is not None:
        if (first := approval.decided.read()).approved == decision.approved:
            return 0
        answer = "approved" if first.approved else "denied"
        raise FailedPrecondition(f"the request was already {answer} {signed(first)}")
    request = approval.requested.read()
    conversation.expire_leases()
    timeline.note(replace(decision, tool=request.tool, shown=request.shown))
    conversation.must_sync = True
    environment.items.append(request_item(conversation, request, None))
