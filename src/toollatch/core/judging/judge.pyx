"""The first rule that a call breaks, among those of its tool and its groups."""

cdef tuple PRECEDENCE = (  # among what `first_refusal` gives. In a tie, the tool comes first.
    Reason.CONDITION_FAILED,
    Reason.RUN_LIMIT,
    Reason.SAME_PARAMETERS,
    Reason.LIMIT_REACHED,
    Reason.BLOCKED,
    Reason.PREREQUISITES_RUNNING,
    Reason.PREREQUISITES_MISSING,
)


cdef object judge(Candidate candidate, bint but_for_rerun=False):
    """The refusal, approval aside, or None. With no call, why the tool is hidden."""
    cdef CompiledTool tool
    first = unmet = None
    candidate.fold.refresh()
    for tool in candidate.tools:
        seen = judged_by(candidate, tool)
        if seen is not None and (verdict := first_refusal(seen, tool, but_for_rerun)) is not None:
            if first is None or PRECEDENCE.index(verdict.reason) < PRECEDENCE.index(first.reason):
                first, unmet = verdict, seen.unmet
    if first is not None:
        candidate.unmet = unmet
        return first
    if candidate.fault is not None:  # from when its groups and its claims were worked out
        return not_judged(candidate, candidate.fault_rule, candidate.fault)
    for tool in candidate.tools:
        if tool.values is not None and (seen := judged_by(candidate, tool)) is not None:
            if (verdict := check_conditions(seen, tool)) is not None:
                return verdict
    return None


cdef inline Candidate judged_by(Candidate candidate, CompiledTool tool):
    """None if the tool is in another mode, or if its `argumentsFrom` gave an error."""
    cdef Candidate seen = candidate.seen_by(tool)
    if tool.shadow != candidate.shadow or seen is not candidate and seen.derived is None:
        return None
    seen.reserved = candidate.reserved
    return seen


cdef inline object first_refusal(Candidate candidate, CompiledTool tool, bint but_for_rerun):
    """By the rules of one tool or group that come before `require`."""
    verdict = check_dotted_names(candidate, tool) if tool.dotted else None
    if verdict is None and tool.limit and not (but_for_rerun and tool.once):
        verdict = check_run_limit(candidate, tool)
    if verdict is None and tool.by_parameters is not None and not but_for_rerun:
        verdict = check_same_parameters(candidate, tool)
    if verdict is None and tool.doubts is not None and candidate.call and not but_for_rerun:
        verdict = check_doubts(candidate, tool)
    if verdict is None and tool.values is not None:
        verdict = check_limits(candidate, tool)
    if verdict is None and tool.blocked_by:
        verdict = check_blockers(candidate, tool)
    if verdict is None and tool.prerequisites:
        verdict = check_prerequisites(candidate, tool)
    return verdict


cdef object shadow_verdict(Candidate candidate, bint approved):
    """For a call that is allowed: the first rule of a group in shadow mode that it breaks."""
    cdef Candidate twin
    for twin in candidate.twins.values():
        if not twin.shadow:
            continue
        if twin.fault is not None:
            return not_judged(twin, twin.fault_rule, twin.fault)
        twin.reserved, twin.decision = candidate.reserved, candidate.decision
        if (verdict := judge(twin)) is None:
            verdict = judge_approval(twin, approved, False)
        if verdict is not None:
            candidate.unmet = twin.unmet
            return verdict
    return None


cdef object judge_approval(Candidate candidate, bint approved, bint spent):
    """A yes that is `spent` is refused even where no rule asks for one: it is a repeat."""
    cdef CompiledTool tool
    cdef str asking = None
    cdef CompiledTool briefest = None  # of those that ask an operator
    for tool in candidate.tools:
        if tool.shadow != candidate.shadow:
            continue
        needed = tool.needs_approval
        if tool.values is not None and tool.values.approval is not None:
            try:
                needed = tool.values.approval.test(candidate.seen_by(tool).bindings)
            except ExpressionError as error:
                return not_judged(candidate, f"{tool.name}.needsApproval", error)
        if needed and not tool.operator_within:
            asking = asking or tool.name
        elif needed and (briefest is None or tool.operator_within < briefest.operator_within):
            briefest = tool
    if not spent and (asking is None or approved):
        return None if briefest is None else ask_operator(candidate, briefest)
    rule = "" if asking is None else f"{asking}.needsApproval"
    words = wording.approval_spent if spent else wording.approval_needed
    return candidate.refusal(Reason.APPROVAL_NEEDED, rule, words(candidate.name))
