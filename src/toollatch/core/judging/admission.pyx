"""Admit: judges each call and, in the same step, starts its run and takes from its counts."""


cdef list candidates_of(
    ConversationState conversation, tuple calls, str context, bint admitting=True
):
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
        if admitting and candidate.own_doubts() is not None:
            find_try(conversation, candidate)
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
    name_by_request(conversation.timeline, candidates, request_id, True)
    for candidate in candidates:
        request = request_key(request_id, len(verdicts))
        verdict = decide(conversation, candidate, request, context, verdicts)
        if starts_run(verdict):
            number = start_run(conversation, candidate, request, 0, verdict)
            take_from_shared_counts(conversation, candidate, number)
            verdict = allowed(candidate, number, False, verdict)
        elif not verdict.allowed:
            if verdict.by_operator and not verdict.approval:
                verdict = leave_request(conversation, candidate, verdict)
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
    name_by_request(conversation.timeline, candidates, request_id, several)
    for candidate in candidates:
        candidate.reserved = reserved
        request = request_key(request_id, len(verdicts))
        verdict = decide(conversation, candidate, request, context, verdicts)
        if starts_run(verdict):
            if several:
                start_run(conversation, candidate, 0, 0, verdict)
            for claim in candidate.claims or ():
                if claim.count is not None:
                    reserved[claim.id] = plus(reserved.get(claim.id, 0), claim.amount)
            verdict = allowed(candidate, -1, False, verdict)
        elif several and not verdict.allowed:
            note_refusal(conversation, candidate, verdict)
        verdicts.append(verdict)
    return verdicts


cdef inline uint64_t request_key(str request_id, uint64_t place) except? 0:
    return scramble(hash_text(request_id) + place) if request_id else 0


cdef inline bint starts_run(object verdict) except -1:
    return verdict is None or verdict.allowed and not verdict.replayed


cdef object decide(
    ConversationState conversation, Candidate candidate, uint64_t request, str context, list earlier
):
    """A refusal, the verdict that a retried call had before, or None. It changes nothing."""
    cdef Timeline timeline = conversation.timeline
    if earlier:
        candidate.fold = conversation.fold
        if candidate.own_doubts() is not None:
            find_try(conversation, candidate)
        candidate.recheck(context)
    if (verdict := check_pause(candidate)) is not None:
        return verdict
    cdef int64_t number = earlier_run(candidate, request)
    if number >= 0 and run_at(timeline, number).state == PENDING:
        candidate.tools = candidate.fold.tools_of(number)  # a `when` may have changed its mind
        return allowed(candidate, number, True)
    if candidate.approval and is_denied(candidate):
        return replace(denial(candidate), allowed=False)  # even in shadow mode
    if candidate.own is not None and not candidate.own.callable or not candidate.name:
        verdict = unknown_tool(candidate)
        return verdict if candidate.name else replace(verdict, allowed=False)  # likewise
    # An approved request is remembered after its run has ended, so that a retry cannot run again.
    approved = candidate.call.approved and number < 0 and not is_earlier_try(timeline, request)
    verdict = objection(candidate, approved or was_approved(candidate))
    if verdict is not None and candidate.fold.policy.keeps_results and not verdict.allowed:
        return with_earlier_result(candidate, verdict, earlier)
    return verdict


cdef object objection(Candidate candidate, bint approved):
    """The first rule that a call of a tool or an event breaks, or None."""
    if candidate.approval and is_denied(candidate):
        return denial(candidate)
    if (verdict := check_operators_no(candidate)) is not None:
        return verdict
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


cdef object allowed(Candidate candidate, int64_t number, bint replayed, object shadowed=None):
    """`number` is its run's, or -1 in a dry run."""
    cdef Timeline timeline = candidate.fold.timeline
    run, key = ("", "") if number < 0 else (timeline.try_id(number), timeline.run_key(number))
    cdef bint wants_result = False
    cdef CompiledTool tool
    for tool in () if candidate.bindings is None else candidate.tools + candidate.unsure:
        wants_result |= tool.wants_result
    if shadowed is not None:
        return replace(shadowed, run=run, key=key, wants_result=wants_result)
    return Verdict(
        candidate.name, True, run, None, (), "", replayed, "", wants_result, "", None, "", key
    )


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
    if (asked := judge_approval(candidate, True, False)) is not None and not asked.by_operator:
        return verdict
    given = sum([len(other.result.encode()) for other in earlier if other.result])
    if given + len(result.encode()) > bounds.MAX_KEPT_BYTES:
        result = None  # the reply must stay small enough for any client
    return replace(verdict, duplicate_of=timeline.try_id(number), result=result)


cdef int64_t earlier_run(Candidate candidate, uint64_t request) except -2:
    """The number of the run that this very call made when it was first sent, or -1."""
    cdef int64_t number = candidate.fold.run_of_request(request)
    if number < 0:
        return -1
    cdef const StoredRun* run = run_at(candidate.fold.timeline, number)
    then = arguments_of(candidate.fold.timeline, run)
    cdef bint same = same_key(written_key(then), written_key(candidate.found))
    if not same and candidate.fold.timeline.earlier_tries(number):  # a try may be spelled anew
        same = same_key(last_key(then), last_key(candidate.found))
    return number if same and <str>run.tool == candidate.name else -1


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
    cdef bint plain = not (grouped or approved or candidate.call.trace or candidate.own_doubts())
    cdef int number = candidate.retried
    if number >= 0:
        begin_try(conversation, number, capture(candidate, tools, violation, 0), request)
        candidate.fold = conversation.fold
    else:
        if not plain or violation is not None or candidate.bindings is not None:
            captured = capture(candidate, tools, violation, flags)
            if captured != Captured(timeline.run_count):
                timeline.note(captured)
        flags |= APPROVED if approved else 0
        number = conversation.start(tools, candidate.name, candidate.found, request, flags)
    for tool in candidate.unsure:  # it counts and blocks, and meets no prerequisite
        timeline.note(notes.GroupOutcome(number, tool.name, UNKNOWN))
    conversation.must_sync = True
    return number


cdef int take_from_shared_counts(
    ConversationState conversation, Candidate candidate, uint32_t number
) except -1:
    """For the run that it has become. Of one limit's forms, only one is announced."""
    cdef Claim claim
    cdef CompiledLimit last = None
    for claim in candidate.claims or ():
        if claim.count is not None:
            run = conversation.timeline.run_id(number)
            lease = conversation.fold.lease_of(candidate.tools + candidate.unsure)
            before, most = claim.count.use(claim.limit), None if claim.limit is last else claim.max
            claim.count.add_take(claim.limit, run, claim.amount, lease, candidate.retried >= 0)
            if event := near_limit(claim.limit, claim.count, before, most):
                last = claim.limit
                announce(conversation, number, event)
            if claim.linked:
                claim.count.link(claim.linked)


cdef object capture(Candidate candidate, tuple tools, object violation, int flags):
    cdef Call call = candidate.call
    cdef bint retriable = call.sends_key and candidate.own_doubts() and not flags & DIRECT
    decision = candidate.decision
    cdef list takes = []
    cdef Claim claim
    for claim in candidate.claims or ():
        takes.append(Take(claim.id, claim.amount, claim.limit.owner, claim.count is not None))
    return Captured(
        candidate.fold.timeline.run_count,
        group_names(candidate, tools),
        tuple(takes),
        candidate.shown(),
        decision.by if decision else call.approver if call.approved else "",
        candidate.values_key() if retriable else candidate.call_key(),
        None if violation is None else refusal_note(candidate, violation, None),
        () if candidate.bindings is None else writes_at_start(tools, candidate),
        candidate.approval if call.approved else "",
        NO_ENTRIES if candidate.twins is None else derived_by_groups(candidate),
        candidate.passed or (),
        candidate.fold.timeline.now + candidate.own.idempotent_for if retriable else 0,
        decision.approval if decision else "",
        call.trace,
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
    said_no = verdict.reason is Reason.APPROVAL_DENIED and not verdict.by_operator
    if said_no and (approval is None or not approval.denied):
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
