"""Admit: judges each call and, in the same step, starts its run and takes from its counts."""


cdef list candidates_of(ConversationState conversation, tuple calls, str context):
    """Reads the calls and finds their counts, with no change. It may raise `CountsNotLoaded`."""
    cdef Fold fold = conversation.fold
    cdef list candidates = []
    cdef bint loaded = True
    cdef Candidate candidate
    cdef Call call
    budget = new_budget(fold)
    for call in calls:
        candidate = candidate_of(fold, call.tool)
        candidate.read(call)
        if len(calls) > 1:
            candidate.detach()
        if budget is not None:
            candidate.bind(context, budget)
            loaded &= candidate.counts_are_loaded()
        candidates.append(candidate)
    if not loaded:
        raise CountsNotLoaded
    return candidates


cdef list admit(ConversationState conversation, tuple calls, str context, str request_id):
    conversation.expire_leases()
    cdef list candidates = candidates_of(conversation, calls, context), verdicts = []
    cdef uint64_t request
    cdef Candidate candidate
    name_by_request(candidates, request_id, True)
    for candidate in candidates:
        request = request_key(request_id, len(verdicts))
        verdict = decide(candidate, request, context, verdicts)
        if starts_run(verdict):
            number = start_run(conversation, candidate, request, 0, verdict)
            candidate.take_from_shared_counts(number)
            verdict = allowed(candidate, conversation.timeline.run_id(number), False, verdict)
        elif not verdict.allowed:
            note_refusal(conversation, candidate, verdict)
        verdicts.append(verdict)
    return verdicts


cdef list rehearse(ConversationState conversation, tuple calls, str context, str request_id):
    """A dry run. Later calls must see the runs of earlier ones, so those start in a copy."""
    cdef bint several = len(calls) > 1
    conversation = conversation.scratch_copy() if several else conversation.as_of_now()
    cdef list candidates = candidates_of(conversation, calls, context), verdicts = []
    cdef dict reserved = {}
    cdef Candidate candidate
    cdef Claim claim
    name_by_request(candidates, request_id, several)
    for candidate in candidates:
        candidate.reserved = reserved
        request = request_key(request_id, len(verdicts))
        verdict = decide(candidate, request, context, verdicts)
        if starts_run(verdict):
            if several:
                start_run(conversation, candidate, 0, 0, verdict)
            for claim in candidate.claims or ():
                if claim.count is not None:
                    reserved[claim.id] = plus(reserved.get(claim.id, 0), claim.amount)
            verdict = allowed(candidate, "", False, verdict)
        elif several and not verdict.allowed:
            note_refusal(conversation, candidate, verdict)
        verdicts.append(verdict)
    return verdicts


cdef inline uint64_t request_key(str request_id, uint64_t place) except? 0:
    return scramble(hash_text(request_id) + place) if request_id else 0


cdef inline bint starts_run(object verdict) except -1:
    return verdict is None or verdict.allowed and not verdict.replayed


cdef object decide(Candidate candidate, uint64_t request, str context, list earlier):
    """A refusal, the verdict that a retried call had before, or None. It changes nothing."""
    cdef Timeline timeline = candidate.fold.timeline
    cdef int64_t number = earlier_run(candidate, request)
    if number >= 0 and run_at(timeline, number).state == PENDING:
        candidate.tools = candidate.fold.tools_of(number)  # a `when` may have changed its mind
        return allowed(candidate, timeline.run_id(number), True)
    if candidate.approval and is_denied(candidate):
        return replace(denial(candidate), allowed=False)  # even in shadow mode
    if candidate.own is not None and not candidate.own.callable or not candidate.name:
        verdict = unknown_tool(candidate)
        return verdict if candidate.name else replace(verdict, allowed=False)  # likewise
    if earlier:
        candidate.recheck(context)
    # An approved request is remembered after its run has ended, so that a retry cannot run again.
    verdict = objection(candidate, candidate.call.approved and number < 0)
    if verdict is not None and candidate.fold.policy.keeps_results and not verdict.allowed:
        return with_earlier_result(candidate, verdict, earlier)
    return verdict


cdef object objection(Candidate candidate, bint approved):
    """The first rule that a call of a tool or an event breaks, or None."""
    if candidate.approval and is_denied(candidate):
        return denial(candidate)
    if candidate.own is None and not candidate.fold.policy.unlisted_allowed:
        return unknown_tool(candidate)
    if candidate.problem is not None:
        message = wording.bad_arguments(candidate.name, candidate.problem)
        return candidate.refusal(Reason.BAD_ARGUMENTS, "", message)
    if (verdict := judge(candidate)) is not None:
        return verdict
    verdict = judge_approval(candidate, approved, candidate.approval and is_spent(candidate))
    if verdict is None and candidate.twins is not None:
        return shadow_verdict(candidate, approved)
    return verdict


cdef object denial(Candidate candidate):
    return candidate.refusal(Reason.APPROVAL_DENIED, "", wording.approval_denied(candidate.name))


cdef object unknown_tool(Candidate candidate):
    return candidate.refusal(Reason.UNKNOWN_TOOL, "", wording.unknown_tool(candidate.name))


cdef object allowed(Candidate candidate, str run_id, bint replayed, object shadowed=None):
    cdef bint wants_result = False
    cdef CompiledTool tool
    for tool in () if candidate.bindings is None else candidate.tools + candidate.unsure:
        wants_result |= tool.values is not None and tool.values.wants_result
    if shadowed is not None:
        return replace(shadowed, run=run_id, wants_result=wants_result)
    if replayed or wants_result:
        return Verdict(candidate.name, True, run_id, replayed=replayed, wants_result=wants_result)
    return Verdict(candidate.name, True, run_id)


cdef object with_earlier_result(Candidate candidate, verdict, list earlier):
    """If the call is refused only for repeating a run whose result was kept, it gets that."""
    cdef Fold fold = candidate.fold
    cdef Timeline timeline = fold.timeline
    owner, _, key = verdict.rule.rpartition(".")
    if key != "rerun" or not (call_key := candidate.call_key()):
        return verdict
    cdef dict results = timeline.notebook.results
    kept = results.get(call_key)
    as_written = results.get(written_key_text(candidate.name, candidate.found))
    if kept is None or as_written is not None and as_written.run > kept.run:
        kept = as_written
    if kept is None:
        return verdict
    number, result = kept.run, kept.text
    tool = fold.policy.by_name[owner]
    if tool not in fold.tools_of(number):
        return verdict
    if fold.standing(tool, COUNTS, run_at(timeline, number)) != HOLDS:
        return verdict
    if judge(candidate, but_for_rerun=True) is not None:
        return verdict
    if judge_approval(candidate, True, False) is not None:
        return verdict
    if size_of(result) + sum([size_of(v.result) for v in earlier]) > bounds.MAX_KEPT_BYTES:
        result = None  # the reply must stay small enough for any client
    return replace(verdict, duplicate_of=timeline.run_id(number), result=result)


cdef Py_ssize_t size_of(str text) except -1:
    cdef Py_ssize_t length = 0
    if text is not None:
        PyUnicode_AsUTF8AndSize(text, &length)
    return length


cdef int64_t earlier_run(Candidate candidate, uint64_t request) except -2:
    """The number of the run that this very call made when it was first sent, or -1."""
    cdef int64_t number = candidate.fold.run_of_request(request)
    if number < 0:
        return -1
    cdef const StoredRun* run = run_at(candidate.fold.timeline, number)
    then = written_key(arguments_of(candidate.fold.timeline, run))
    if <str>run.tool == candidate.name and same_key(then, written_key(candidate.found)):
        return number
    return -1


cdef int start_run(
    ConversationState conversation,
    Candidate candidate,
    uint64_t request,
    int flags,
    object violation,
) except -1:
    """Gives the run's number. It leaves the toolset's counts to the caller."""
    cdef Timeline timeline = conversation.timeline
    cdef tuple tools = candidate.tools + candidate.unsure if candidate.unsure else candidate.tools
    cdef CompiledTool tool
    cdef bint grouped = len(tools) > (candidate.own is not None)
    cdef bint approved = candidate.call.approved
    if grouped or approved or violation is not None or candidate.bindings is not None:
        captured = capture(candidate, tools, violation)
        if captured != Captured(timeline.run_count):
            timeline.note(captured)
    flags |= APPROVED if approved else 0
    cdef int number = conversation.start(tools, candidate.name, candidate.found, request, flags)
    for tool in candidate.unsure:  # it counts and blocks, and meets no prerequisite
        timeline.note(notes.GroupOutcome(number, tool.name, UNKNOWN))
    conversation.must_sync = True
    return number


cdef object capture(Candidate candidate, tuple tools, object violation):
    cdef Call call = candidate.call
    cdef list takes = []
    cdef Claim claim
    for claim in candidate.claims or ():
        takes.append(Take(claim.id, claim.amount, claim.limit.owner, claim.count is not None))
    return Captured(
        candidate.fold.timeline.run_count,
        group_names(candidate, tools),
        tuple(takes),
        candidate.shown(),
        call.approver if call.approved else "",
        candidate.call_key(),
        None if violation is None else refusal_note(candidate, violation, None),
        () if candidate.bindings is None else writes_at_start(tools, candidate),
        candidate.approval if call.approved else "",
        NO_ENTRIES if candidate.twins is None else derived_by_groups(candidate),
        candidate.passed or (),
    )


cdef dict derived_by_groups(Candidate candidate):
    cdef CompiledTool group
    cdef Candidate twin
    twins = candidate.twins.items()
    return {group.derivation: twin.derived for group, twin in twins if twin.derived is not None}


cdef int note_refusal(
    ConversationState conversation, Candidate candidate, object verdict
) except -1:
    """Past the record's bounds it is only counted, which still keeps its conversation alive."""
    cdef Timeline timeline = conversation.timeline
    cdef Notebook notebook = timeline.open_notebook()
    cdef Approval approval = notebook.approvals.get(candidate.approval)
    if verdict.reason is Reason.APPROVAL_DENIED and (approval is None or not approval.denied):
        note = refusal_note(candidate, verdict, candidate.shown())
        note = replace(note, approval=candidate.approval, approver=candidate.call.approver)
        conversation.must_sync = True
        return timeline.note(note)
    if notebook.has_room_for_refusal(timeline.run_count):
        return timeline.note(refusal_note(candidate, verdict, candidate.shown()))
    return timeline.add_unrecorded_refusal()


cdef object refusal_note(Candidate candidate, object verdict, dict shown):
    cdef Claim claim = candidate.unmet
    excess = None
    if verdict.reason is Reason.LIMIT_REACHED:
        excess = notes.Excess(claim.id, claim.used, claim.amount, claim.limit.fixed_max)
    return notes.Refusal(
        verdict.tool,
        int(verdict.reason),
        verdict.rule,
        verdict.message,
        verdict.cause,
        shown,
        groups=group_names(candidate, candidate.tools + candidate.unsure),
        excess=excess,
    )


cdef inline tuple group_names(Candidate candidate, tuple tools):
    return tuple([(<CompiledTool>tool).name for tool in tools if tool is not candidate.own])
