"""Evaluates the commonest expressions without the CEL library, in a tenth of its time.

Those are paths, literals and the history's functions, compared and joined with `&&`, `||` and `!`.
It stops at the first error. The library then has the last word, since it may pass over that error.
"""

cdef enum:
    CONSTANT
    INPUT
    RECALL
    SELECT
    COMPARE
    NOT
    AND
    OR

cdef dict DIRECT_KINDS = {
    terms.INPUT: INPUT, terms.FETCH: RECALL, terms.SELECT: SELECT, terms.IN: COMPARE,
    **dict.fromkeys(terms.COMPARISONS, COMPARE), "!_": NOT, "_&&_": AND, "_||_": OR,
}
cdef Py_ssize_t SMALL_WEIGHT = 4096  # no more than this is not worth timing


cdef DirectTerm direct_term(object term):
    """None if the term, or one within it, needs the library."""
    cdef DirectTerm step = DirectTerm.__new__(DirectTerm)
    if (constant := term.constant()) is not None:
        step.kind, step.value = CONSTANT, constant[0]
        return step
    is_simple = term.op != terms.FETCH or term.value.name and len(term.args) < 2
    if term.op not in DIRECT_KINDS or not is_simple:
        return None
    operands = [direct_term(arg) for arg in term.args]
    if None in operands:
        return None
    step.kind = DIRECT_KINDS[term.op]
    step.value = term.function.run if step.kind == COMPARE else term.value
    step.first, step.second = [*operands, None, None][:2]
    return step


@cython.final
cdef class DirectTerm:
    """One term. It never changes, and so serves any thread."""

    cdef int kind
    cdef object value  # a constant, an Input, a field or a Comparison
    cdef DirectTerm first, second

    cdef object evaluate(self, Bindings scope):
        cdef Extent[LEVELS] extents
        cdef Meter meter = Meter(&extents[0], 0)
        cdef long long began = monotonic_ns()
        memset(extents, 0, sizeof(extents))
        if scope.budget.spent > REQUEST_COST:
            raise ExpressionError(OVER_BUDGET)
        try:
            return self.run(scope, &meter)
        finally:
            if meter.weight > SMALL_WEIGHT:
                # As long again goes into the caller's copy.
                scope.budget.spent += min(2 * (monotonic_ns() - began), READING_COST * meter.weight)

    cdef object run(self, Bindings scope, Meter* meter):
        cdef Input input
        cdef long long allowance
        if self.kind == CONSTANT:
            return self.value
        if self.kind == INPUT:
            input = <Input>self.value
            return input.read(scope.variable(input.root), scope, meter)
        if self.kind == RECALL:
            input = <Input>self.value
            operands = [] if self.first is None else [self.first.run(scope, meter)]
            return input.read(input.recall(scope, operands), scope, meter)
        if self.kind == SELECT:
            container = self.first.run(scope, meter)
            if type(container) is not dict or self.value not in <dict>container:
                raise ExpressionError("there is no such key")
            return (<dict>container)[self.value]
        if self.kind == NOT:
            return not self.first.test(scope, meter)
        if self.kind == AND:
            return self.first.test(scope, meter) and self.second.test(scope, meter)
        if self.kind == OR:
            return self.first.test(scope, meter) or self.second.test(scope, meter)

        left, right = self.first.run(scope, meter), self.second.run(scope, meter)
        allowance = READING_COST * (MAX_WEIGHT - VALUE_WEIGHT - meter.weight)
        try:
            return (<Comparison>self.value).apply(left, right, scope, &allowance)
        finally:
            meter.weight = MAX_WEIGHT - allowance // READING_COST

    cdef bint test(self, Bindings scope, Meter* meter) except -1:
        value = self.run(scope, meter)
        if type(value) is not bool:
            raise ExpressionError("it gives neither true nor false")
        return value is True
