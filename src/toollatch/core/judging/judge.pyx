"""The first rule that a call breaks, among those of its tool and its groups."""

# In the order of the reasons that a verdict gives. Within a kind, the tool's comes first.
cdef tuple FIRST_KINDS = (DottedNames, RunLimit, SameParameters, Limits, Blockers, Prerequisites)
cdef Py_ssize_t MOST_RULE_LISTS = 4096


cdef object judge(Candidate candidate, bint but_for_rerun=False):
    """The refusal, approval aside, or None. With no call, why the tool is hidden."""
    cdef Rule rule
    missing = None
    candidate.fold.refresh()
    for rule in rules_for(candidate):
        if missing is not None and type(rule) is not Prerequisites:
            break
        if but_for_rerun and is_rerun(rule):
            continue
        verdict = rule.check(candidate) if candidate.twins is None else check_twin(rule, candidate)
        if verdict is None:
            continue
        if verdict.reason is not Reason.PREREQUISITES_MISSING:
            return verdict
        if missing is None:  # a group's prerequisite that is still running would come first
            missing = verdict
    return missing


cdef object check_twin(Rule rule, Candidate candidate):
    cdef Candidate twin = candidate.seen_by(rule.owner)
    if twin is not candidate and twin.derived is None:
        return None  # its `argumentsFrom` gave an error, for which `EarlierErrors` refuses
    twin.reserved = candidate.reserved
    verdict = rule.check(twin)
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


cdef inline tuple rules_for(Candidate candidate):
    """Most calls are under a listed tool's own rules alone, which need no look-up."""
    cdef AppliedRules usual = None if candidate.own is None else candidate.own.coverage
    if usual is None or candidate.tools is not usual.certain:
        return rules_of(candidate.fold.policy, candidate.tools, candidate.shadow)
    if usual.rules is None:
        usual.rules = rules_of(candidate.fold.policy, usual.certain, False)
    return usual.rules


cdef tuple rules_of(Policy policy, tuple among, bint shadow):
    """Of those tools and groups that are in that mode."""
    cdef tuple rules = policy.rule_lists.get((among, shadow))
    if rules is None:
        if len(policy.rule_lists) == MOST_RULE_LISTS:
            policy.rule_lists.clear()
        tools = [tool for tool in among if (<CompiledTool>tool).shadow == shadow]
        rules = policy.rule_lists[among, shadow] = (
            *[kind(tool) for kind in FIRST_KINDS for tool in tools if kind.is_on(tool)],
            *[EarlierErrors(None)] * policy.reads_values,
            *[Conditions(tool) for tool in tools if Conditions.is_on(tool)],
        )
    return rules


cdef inline bint is_rerun(Rule rule) noexcept:
    return type(rule) is SameParameters or type(rule) is RunLimit and rule.owner.once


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
