"""`require`, and the other ways to fail with `CONDITION_FAILED`."""


cdef object check_dotted_names(Candidate candidate, CompiledTool tool):
    """A name such as `order.id` was surely meant as a path, unless a schema lists it."""
    cdef FormKeys keys
    for name, rule in () if candidate.call is None else tool.dotted.items():
        KeyProjection((name,)).keys(candidate.found, &keys, True)
        if not (keys.count or candidate.schema is not None and candidate.schema.lists(name)):
            cause = f"the call has no argument {name!r}: a name with a dot in it is no path"
            return not_judged(candidate, rule, ExpressionError(cause))
    return None


cdef object check_conditions(Candidate candidate, CompiledTool tool):
    """`require`. With no call, only those that do not read the arguments."""
    cdef CompiledCondition condition
    for condition in tool.values.hiding if candidate.call is None else tool.values.conditions:
        try:
            if condition.that.test(candidate.bindings):
                continue
        except ExpressionError as error:
            return not_judged(candidate, condition.rule, error)
        message = condition.message or wording.condition_failed(candidate.name)
        # Finding the part that is false takes time, so no agent waits for it.
        explains = candidate.call is None or candidate.reserved is not None
        cause = condition.that.explain(candidate.bindings) if explains else ""
        return candidate.refusal(Reason.CONDITION_FAILED, condition.rule, message, (), cause)
    return None


cdef object not_judged(Candidate candidate, str rule, object error):
    """The author's message is for a condition that is false, so it is not given here."""
    if isinstance(error, KeptInDoubt):
        message = wording.in_doubt(candidate.name, error.name, error.tool, error.pending)
        return candidate.refusal(Reason.CONDITION_FAILED, rule, message)
    message = wording.not_judged(candidate.name)
    return candidate.refusal(Reason.CONDITION_FAILED, rule, message, (), str(error))
