"""`require`, and the other ways to fail with `CONDITION_FAILED`."""


@cython.final
cdef class DottedNames(Rule):
    """A name such as `order.id` was surely meant as a path, unless a schema lists it."""

    @staticmethod
    def is_on(CompiledTool tool):
        return len(tool.dotted) > 0

    cdef object check(self, Candidate candidate):
        cdef FormKeys keys
        for name, rule in () if candidate.call is None else self.owner.dotted.items():
            KeyProjection((name,)).keys(candidate.found, &keys, True)
            if not (keys.count or candidate.schema is not None and candidate.schema.lists(name)):
                cause = f"the call has no argument {name!r}: a name with a dot in it is no path"
                return not_judged(candidate, rule, ExpressionError(cause))
        return None


@cython.final
cdef class EarlierErrors(Rule):
    """An error that came while the call's groups and claims were worked out. It has no owner."""

    cdef object check(self, Candidate candidate):
        if candidate.fault is None:
            return None
        return not_judged(candidate, candidate.fault_rule, candidate.fault)


@cython.final
cdef class Conditions(Rule):
    """`require`. With no call, only those that do not read the arguments."""

    @staticmethod
    def is_on(CompiledTool tool):
        return tool.values is not None and len(tool.values.conditions) > 0

    cdef object check(self, Candidate candidate):
        cdef CompiledCondition condition
        values = self.owner.values
        for condition in values.hiding if candidate.call is None else values.conditions:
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
