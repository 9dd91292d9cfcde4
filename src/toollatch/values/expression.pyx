"""Runs a compiled expression: directly if it is a simple one, and otherwise in the CEL library."""

cdef enum:  # nanoseconds
    DIAGNOSING_COST = 50_000_000  # once a request has spent this, errors are no longer traced
    ESTIMATING_COST = 4000  # for each term
    COMPILING_COST = 50_000  # for each term
    CALLBACK_COST = 1000
    FINGERPRINTING_COST = 100  # for each unit of weight
    RAISING_COST = 10_000  # for an error in a callback

cdef enum:
    MAX_ESTIMATES = 512

# Smaller inputs are priced as if they were this large, so that most calls share one estimate.
cdef bytes SMALLEST = bytes([1, 5, 7]) * LEVELS
cdef object current = threading.local()  # its `run` is the one that the library calls back for
# The library goes on after an error, but ends the whole run if a callback gives it no CEL value.
cdef object STOP = object()


@cython.final
cdef class Expression:
    """Any number of threads may share one. Only its cache of costs changes, an entry at a time."""

    def __init__(self, source, rewriting):
        term = rewriting.term
        self.source = source
        self.rewriting = rewriting
        self.inputs = rewriting.inputs
        self.reads = frozenset([one.family for one in self.inputs]) - {terms.COMPUTED}
        kept = [one.name for one in self.inputs if one.family in ("kept", "keys")]
        self.kept_names = frozenset(kept)
        self.is_true = term.op == terms.LITERAL and term.value is True
        self.is_path = term.op == terms.INPUT
        self.direct = direct_term(term)
        self.smallest = SMALLEST * len(self.inputs)
        self.terms = len(list(term.walk()))
        self.costs = {}
        self.constant = term.constant() if term.op == terms.LITERAL else None
        if self.constant is None and not self.is_path:
            costly = cost.estimate(term, self.smallest, LEVELS)[1]
            if costly is not None:
                column = min(costly.offsets, default=0) + 1
                raise ExpressionError("it could take too long, even on small values", column)
            self.program = load_library().program(term)

    cpdef bint test(self, Bindings scope) except -1:
        value = self.run(scope)
        if value is not True and value is not False:
            raise self.error(self.rewriting.term, "it gives neither true nor false")
        return value is True

    cpdef object evaluate(self, Bindings scope):
        """Gives a JSON value of the caller's own, in which every whole number is an int."""
        value = self.run(scope)
        if type(value) is str or type(value) is int:
            return value
        try:
            return as_json(value)
        except ExpressionError as error:
            raise self.error(self.rewriting.term, str(error)) from None

    def explain(self, Bindings scope not None):
        """Says which part keeps a condition from being true. Empty if it is true."""
        try:
            if self.test(scope):
                return ""
        except ExpressionError as error:
            return str(error)
        term = diagnosis.false_part(self.rewriting.term, partial(probe, self, scope, True))
        return f"{self.source.locate(term)} is false"

    cdef bint reads_declared_text(self, Bindings scope) except -1:
        """Whether it reads an argument that is declared as a string, or may hold one."""
        if self.rewriting.parses_json:  # nothing declares the types inside that text
            return False
        for path, _ in self.rewriting.arguments:
            if path and scope.declared_types(terms.keys_of(path)) & {"string", "array", "object"}:
                return True
        return False

    cdef object run(self, Bindings scope):
        if self.constant is not None:
            return self.constant[0]
        if self.direct is not None:
            try:
                return (<DirectTerm>self.direct).evaluate(scope)
            except ExpressionError as error:
                if self.is_path or str(error) == TOO_COSTLY:
                    raise self.error(self.rewriting.term, str(error)) from None
        return self.run_in_library(scope)

    cdef object run_in_library(self, Bindings scope):
        cdef Evaluation run = Evaluation.__new__(Evaluation)
        value = run.start(self, scope, self.program, 1)
        if run.failure is None:
            return value
        if run.costly is not None:
            raise self.error(run.costly, run.failure)
        source, error = diagnosis.cause_among(run.failure, run.errors or {})
        if error is None:
            fails = partial(probe, self, scope, False)
            term, why = diagnosis.failed_part(self.rewriting.term, run.failure, fails)
            raise self.error(term, why)
        if type(error) is not ExpressionError:  # the history's own, such as a value in doubt
            raise error
        if type(source) is Input:
            source = [term for term in self.rewriting.term.walk() if term.value is source][0]
        raise self.error(source, str(error))

    cdef object error(self, object term, str why):
        place = self.source.locate(term)
        kind = OutOfTime if why == OVER_BUDGET else ExpressionError
        return kind(f"{place}: {why}", place.column)


def probe(Expression expression, Bindings scope, bint for_false, term):
    """Runs the expression again, to see whether `term` is ever false, or ever an error."""
    cdef Evaluation run = Evaluation.__new__(Evaluation)
    run.began, run.overhead = monotonic_ns(), COMPILING_COST * expression.terms
    if scope.budget.spent + run.overhead > DIAGNOSING_COST:
        return False
    run.start(expression, scope, probing_program(expression, term, for_false), 2)
    return any([source is diagnosis.HIT for source, _ in (run.errors or {}).values()])


@lru_cache(1024)
def probing_program(Expression expression, term, bint for_false):
    watched = diagnosis.watching(expression.rewriting.term, term, for_false)
    try:
        return load_library().program(watched)
    except ExpressionError:  # with the probe it is nested too deeply
        return expression.program


@cython.final
@cython.freelist(4)
cdef class Evaluation:
    """One run of an expression in the library. It belongs to the thread that starts it.

    It goes ahead only if its worst case fits in the request's budget, and looks again whenever the
    library calls back. The budget then pays the time that it took, but never more than that worst
    case, so that a busy machine refuses nothing that is sure to fit.
    """

    cdef Expression expression
    cdef Bindings scope
    cdef list callbacks
    cdef dict variables
    cdef bytes extents  # its own, and written in place
    cdef Meter meter
    cdef int factor
    cdef long long began
    cdef long long worst
    cdef long long overhead  # the worst case of what is done outside the library
    cdef dict errors  # ours, each with its input or term, by the name that the library was given
    cdef str failure  # the library's words, which may hold values; ours if `costly` is set
    cdef object costly  # the term at which it became too costly
    cdef object interruption  # an exception that the library must not turn into a value

    cdef object start(self, Expression expression, Bindings scope, tuple program, int factor):
        cdef TimeBudget budget = scope.budget
        self.callbacks = program[1]
        self.expression, self.scope, self.factor = expression, scope, factor
        if budget.spent > REQUEST_COST:
            self.costly, self.failure = expression.rewriting.term, OVER_BUDGET
            return None
        self.began = self.began or monotonic_ns()
        self.extents = PyBytes_FromStringAndSize(expression.smallest, len(expression.smallest))
        try:
            self.variables = self.bind()
            if not self.afford():
                self.worst = 0
                return None
            if self.callbacks:
                current.run = self
            value = self.call(program[0])
        finally:
            if self.callbacks:
                current.run = None
            self.worst += self.overhead + READING_COST * self.meter.weight
            budget.spent += min(monotonic_ns() - self.began, self.worst)
        if self.interruption is not None:
            raise self.interruption
        return value

    cdef dict bind(self):
        cdef dict variables = {}
        cdef Input input
        for input in self.expression.inputs:
            if input.fetched:
                continue
            try:
                variables[input.variable] = self.read(input, self.scope.variable(input.root))
            except ExpressionError as error:
                self.note(input.variable, input, error)
        return variables

    cdef object read(self, Input input, object value):
        self.meter.extents = <Extent*><char*>self.extents + LEVELS * input.index
        return input.read(value, self.scope, &self.meter)

    cdef str note(self, str name, object source, object error):
        self.errors = self.errors or {}
        name = name or f"@error{len(self.errors)}"
        self.errors[name] = source, error.with_traceback(None)
        return name

    cdef bint afford(self) except -1:
        cdef Expression expression = self.expression
        extents = PyBytes_FromStringAndSize(self.extents, len(self.extents))
        estimate = expression.costs.get(extents)
        if estimate is None:
            self.overhead += ESTIMATING_COST * expression.terms
            if len(expression.costs) >= MAX_ESTIMATES:
                expression.costs.clear()
            estimate = cost.estimate(expression.rewriting.term, extents, LEVELS)
            expression.costs[extents] = estimate
        worst, costly = <tuple>estimate
        if costly is not None:
            self.costly, self.failure = costly, TOO_COSTLY
            return False
        self.worst = self.factor * <long long>worst
        return self.fits()

    cdef inline long long time_left(self) noexcept:
        return REQUEST_COST - self.scope.budget.spent - self.overhead - self.worst

    cdef bint fits(self) except -1:
        if self.costly is None and self.time_left() < 0:
            self.costly = self.expression.rewriting.term
            self.failure = TOO_COSTLY if self.overhead + self.worst > REQUEST_COST else OVER_BUDGET
        return self.costly is None

    cdef object call(self, object program):
        try:
            outcome = program(None, self.variables)
            value = outcome.plain_value()
            # An error comes back as a value, whose plain form is its text.
            if type(value) is str and outcome.type().name() == "ERROR":
                self.failure = self.failure or value
            return value
        except Exception as error:  # the library raises several kinds, SystemError too
            self.failure = self.failure or str(error)

    cdef object call_back(self, list request):
        term, run, held = <tuple>self.callbacks[request[0]]
        if type(run) is not Input:
            self.overhead += CALLBACK_COST + READING_COST * weight_of(request)
        for one in <tuple>held:
            if type(one) is Input and (<Input>one).variable not in self.variables:
                return self.fail(f'"{(<Input>one).variable}"')
        try:
            operands = self.operands(<tuple>held, request)
            if type(run) is Comparison:
                value = self.compare(<Comparison>run, operands)
            elif type(run) is not Input:
                value = for_library(self.apply(term.function, operands))
            else:
                if term.function is not None:
                    operands = [self.apply(term.function, operands)]
                value = self.fetch(<Input>run, operands)
        except ExpressionError as error:
            name = self.note("", term, error)
        except BaseException as error:
            self.interruption = error
            return STOP
        else:
            return value if self.fits() else STOP
        return self.fail(f'"{name}"')

    cdef object fail(self, str report):
        """Gives the library an error, which `&&`, `||` and `?:` may pass over."""
        self.overhead += RAISING_COST
        if self.fits():
            raise ValueError(report)
        return STOP

    cdef list operands(self, tuple held, list request):
        cdef list operands = []
        cdef Py_ssize_t sent = 0
        for one in held:
            if one is None:
                sent += 1
                operands.append(request[sent])
            elif type(one) is tuple:
                operands.append((<tuple>one)[0])
            else:
                operands.append(self.variables[(<Input>one).variable])
        return operands

    cdef object apply(self, object function, list operands):
        self.overhead += function.price and function.price * weight_of(operands)
        marks, price = <tuple>function.marks
        if marks and type(operands[0]) is str:
            self.overhead += price * sum(map(operands[0].count, marks))
        return function.run(*operands) if self.fits() else None

    cdef object compare(self, Comparison comparison, list operands):
        cdef long long before = self.time_left(), allowance = before
        try:
            return comparison.apply(operands[0], operands[1], self.scope, &allowance)
        finally:
            self.overhead += before - allowance

    cdef object fetch(self, Input input, list operands):
        if input.family in ("trusted", "used"):  # these fingerprint their operands
            self.overhead += FINGERPRINTING_COST * weight_of(operands)
        value = input.recall(self.scope, operands) if input.name else operands[0]
        self.meter.weight = 0
        try:
            return self.read(input, value)
        finally:
            self.overhead += READING_COST * self.meter.weight
            self.afford()


def call_back(list request):
    """The library calls this with a callback's number, and then the operands that are not held."""
    return (<Evaluation?>current.run).call_back(request)
