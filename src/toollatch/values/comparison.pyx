"""One `==`, `!=`, `in`, `<`, `<=`, `>`, `>=` or `[key]` of an expression, as `sameness` has it."""

cdef enum:
    EQUAL
    UNEQUAL
    IN
    KEY  # gives the key to look up, and not true or false
    LESS
    AT_MOST
    MORE
    AT_LEAST

cdef dict OPERATORS = {
    "_==_": EQUAL, "_!=_": UNEQUAL, "@in": IN, "_[_]": KEY,
    "_<_": LESS, "_<=_": AT_MOST, "_>_": MORE, "_>=_": AT_LEAST,
}

cdef long long LOOKING_COST = 5000  # nanoseconds, at a schema for one path


@cython.final
cdef class Comparison:
    """It never changes, and so serves any thread."""

    cdef int operator
    cdef tuple left, right  # the places in `args` that each side comes from, if it is an argument
    cdef int arguments  # those sides

    def __init__(self, str op, left=(), right=()):
        self.operator = OPERATORS[op]
        self.left, self.right = tuple(left), tuple(right)
        self.arguments = (LEFT if left else 0) | (RIGHT if right else 0)

    def __call__(self, left, right):
        """For one that has no argument on either side."""
        cdef long long allowance = 1_000_000_000
        return self.apply(left, right, None, &allowance)

    cdef object apply(self, object left, object right, Bindings scope, long long* allowance):
        """It takes its worst case out of `allowance`, and gives an error once that is used up."""
        cdef int outcome
        if self.operator >= LESS:
            if type(left) is str or type(right) is str:
                allowance[0] -= parsing_cost(left) + parsing_cost(right)
            outcome = order(left, right)
            if outcome == 0:
                return self.operator in (AT_MOST, AT_LEAST)
            return (outcome < 0) == (self.operator in (LESS, AT_MOST))

        # The schema seldom matters, so it is asked only once the answer turns out to depend on it.
        cdef Comparing comparing = Comparing(self.arguments, False, allowance[0])
        try:
            if self.operator == KEY:
                return key_in(left, right, &comparing)
            outcome = self.answer(left, right, &comparing)
            if comparing.relied_on_untyped:
                comparing.allowance -= LOOKING_COST * (len(self.left) + len(self.right))
                comparing.untyped = LEFT if is_untyped(self.left, scope) else 0
                comparing.untyped |= RIGHT if is_untyped(self.right, scope) else 0
                outcome = self.answer(left, right, &comparing)
        finally:
            allowance[0] = comparing.allowance
        return is_yes(outcome) != (self.operator == UNEQUAL)

    cdef int answer(self, object left, object right, Comparing* comparing) except -1:
        if self.operator == IN:
            return contains(right, left, comparing)
        return same(left, right, comparing)


cdef bint is_untyped(tuple paths, Bindings scope) except -1:
    """Whether one of these places has no type, or is a container whose members have none."""
    for path in paths:
        types = scope.declared_types(path)
        if types <= {"array", "object"} and not (types and scope.declared_types((*path, None))):
            return True
    return False
