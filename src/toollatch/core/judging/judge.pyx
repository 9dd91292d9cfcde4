"""The first rule that a call breaks, among those of its tool and its groups."""

# One kind of rule, of one tool or group. It gives a refusal that says what to do, or None.
ctypedef object (*Check)(Candidate candidate, CompiledTool tool)

cdef Check[6] FIRST_CHECKS = [  # in the order of the reasons that a verdict gives
    check_dotted_names,
    check_run_limit,
    check_same_parameters,
    check_limits,
    check_blockers,
    check_prerequisites,
]


cdef object judge(Candidate candidate, bint but_for_rerun=False):
    """The refusal, approval aside, or None. With no call, why the tool is hidden."""
    cdef Check check
    candidate.fold.refresh()
    for check in FIRST_CHECKS:
        if (verdict := first_refusal(candidate, check, but_for_rerun)) is not None:
            return verdict
    if candidate.fault is not None:  # from when its groups and its claims were worked out
        return not_judged(candidate, candidate.fault_rule, candidate.fault)
    return first_refusal(candidate, check_conditions, False)


cdef inline object first_refusal(Candidate candidate, Check check, bint but_for_rerun):
    """By one kind of rule, among the call's tool and groups that are in its mode."""
    cdef CompiledTool tool
    missing = None
    for tool in candidate.tools:
        if tool.shadow != candidate.shadow or but_for_rerun and is_rerun(check, tool):
            continue
        if candidate.twins is None:
            verdict = check(candidate, tool)
        else:
            verdict = check_twin(check, candidate, tool)
        if verdict is None:
            continue
        if verdict.reason is not Reason.PREREQUISITES_MISSING:
            return verdict
        if missing is None:  # a group's prerequisite that is still running would come first
            missing = verdict
    return missing


cdef object check_twin(Check check, Candidate candidate, CompiledTool tool):
    cdef Candidate twin = candidate.seen_by(tool)
    if twin is not candidate and twin.derived is None:
        return None  # its `argumentsFrom` gave an error, for which `judge` refuses
    twin.reserved = candidate.reserved
    verdict = check(twin, tool)
    candidate.unmet = twin.unmet
    return verdict


cdef object shadow_verdict(Candidate candidate, bint approved):
    """For a call that is allowed: the first rule of a group in shadow mode that it breaks."""
    cdef Candidate twin
    for twin in candidate.twins.values():
        if not twin.shadow:
            continue
        if twin.fault is not None:
            return not_judged(twin, twin.fault_rule, twin.fault)
        twin.reserved = candidate.reserved
        if (verdict := judge(twin)) is None:
            verdict = judge_approval(twin, approved, False)
        if verdict is not None:
            candidate.unmet = twin.unmet
            return verdict
    return None


cdef inline bint is_rerun(Check check, CompiledTool tool) noexcept:
    return check == check_same_parameters or check == check_run_limit and tool.once


cdef object judge_approval(Candidate candidate, bint approved, bint spent):
    """A yes that is `spent` is refused even where no rule asks for one: it is a repeat."""
    cdef CompiledTool tool
    cdef str asking = None
    for tool in candidate.tools:
        if tool.shadow != candidate.shadow:
            continue
        needed = tool.needs_approval
        if tool.values is not None and tool.values.approval is not None:
            try:
                needed = tool.values.approval.test(candidate.seen_by(tool).bindings)
            except ExpressionError as error:
                return not_judged(candidate, f"{tool.name}.needsApproval", error)
        if needed and asking is None:
            asking = tool.name
    if not spent and (asking is None or approved):
        return None
    rule = "" if asking is None else f"{asking}.needsApproval"
    words = wording.approval_spent if spent else wording.approval_needed
    return candidate.refusal(Reason.APPROVAL_NEEDED, rule, words(candidate.name))
