"""Runs a compiled expression: a path or a literal here, and anything else in the CEL library."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.time cimport monotonic_ns
from libc.math cimport isfinite
from libc.string cimport memcpy, memset

from toollatch.values.bindings cimport Budget
from toollatch.values.projection cimport LEVELS, Extent, Meter
from toollatch.values.sameness cimport loosened
from toollatch.values.scalars cimport whole_as_int

import threading
from datetime import datetime, timedelta
from decimal import Context, Decimal
from functools import partial

from toollatch.values import cost, diagnosis, lint, terms
from toollatch.values.errors import ExpressionError, OutOfTime

cdef enum:  # nanoseconds
    REQUEST_COST = 200_000_000
    DIAGNOSING_COST = 50_000_000  # once a request has spent this, errors are no longer traced
    ESTIMATING_COST = 4000  # for each term
    COMPILING_COST = 50_000  # for each term
    READING_COST = 10  # for each unit of weight, into the library or back to the caller

cdef enum:
    SMALL_WEIGHT = 4096  # a path to no more than this is not worth timing
    MAX_ESTIMATES = 512

# Smaller inputs are priced as if they were this large, so that most calls share one estimate.
cdef bytes SMALLEST = bytes([1, 5, 7]) * LEVELS
cdef str TOO_COSTLY = "it could take too long on values of this size"
cdef str OVER_BUDGET = "the expressions of this request have used up their time"
cdef object EXACT = Context(prec=1000)  # enough for any sum of doubles
cdef object current = threading.local()  # its `run` is the one that the library calls back for


@cython.final
cdef class Expression:
    """Any number of threads may share one. Only its caches change, an entry at a time."""

    def __init__(self, str source, rewriting, compile_program):
        term = rewriting.term
        self.source = source
        self.rewriting = rewriting
        self.inputs = rewriting.inputs
        self.reads = frozenset([one.root.partition(".")[0] for one in self.inputs]) - {"split"}
        self.kept_names = frozenset([
            one.root.removeprefix("kept.") for one in self.inputs if one.root.startswith("kept.")
        ])
        self.is_true = term.op == terms.LITERAL and term.value is True
        self.fetches = any([(<Input>one).fetched for one in self.inputs])
        self.smallest = SMALLEST * len(self.inputs)
        self.terms = len(list(term.walk()))
        self.costs = {}
        self.probes = {}
        self.places = {}
        self.compile_program = compile_program
        if term.op == terms.INPUT and term.value.root != "now":
            self.path = term.value
        elif term.op == terms.LITERAL and term.type != "bytes":
            self.constant = (term.value,)
        else:
            costly = cost.estimate(term, self.smallest, LEVELS)[1]
            if costly is not None:
                raise self.error(costly, "it could take too long, even on small values")
            self.program = compile_program(term)

    @property
    def arguments(self):
        """The column at which each argument is first read."""
        return lint.argument_columns(self.source, self.rewriting)

    def problems(self, schema):
        return lint.problems(self.source, self.rewriting, schema)

    def warnings(self, schema):
        return lint.warnings(self.source, self.rewriting, schema)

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
        return f"`{terms.locate(self.source, term)[1]}` is false"

    cdef bint reads_declared_text(self, Bindings scope) except -1:
        """Whether it reads an argument that is declared as a string, or may hold one."""
        for path, _ in self.rewriting.arguments:
            if path and scope.declared_types(lint.keys_of(path)) & {"string", "array", "object"}:
                return True
        return False

    cdef object run(self, Bindings scope):
        if self.constant is not None:
            return self.constant[0]
        if self.path is not None:
            try:
                return read_path(self.path, scope)
            except ExpressionError as error:
                raise self.error(self.rewriting.term, str(error)) from None
        cdef Run run = Run.__new__(Run)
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
        if type(error) is not ExpressionError:
            raise error
        reading = [term for term in self.rewriting.term.walk() if term.value is source]
        raise self.error(reading[0], str(error))

    cdef object error(self, object term, str why):
        if term not in self.places:
            self.places[term] = terms.locate(self.source, term)
        column, text = self.places[term]
        return (OutOfTime if why == OVER_BUDGET else ExpressionError)(f"`{text}`: {why}", column)


def probe(Expression expression, Bindings scope, bint for_false, term):
    """Runs the expression again, to see whether `term` is ever false, or ever an error."""
    cdef Run run = Run.__new__(Run)
    run.began, run.overhead = monotonic_ns(), COMPILING_COST * expression.terms
    if scope.request_budget().spent + run.overhead > DIAGNOSING_COST:
        return False
    if (term, for_false) not in expression.probes:
        watched = diagnosis.watching(expression.rewriting.term, term, for_false)
        try:
            expression.probes[term, for_false] = expression.compile_program(watched)
        except ExpressionError:  # with the probe it is nested too deeply
            expression.probes[term, for_false] = expression.program
    program = expression.probes[term, for_false]
    run.probing = True
    run.start(expression, scope, program, 2)
    return run.marked


cdef object read_input(Input input, object value, Bindings scope, Meter* meter):
    if input.compared is not None:
        return input.read(value, None if scope.schema is None else scope.schema.root, meter)
    value = input.read(value, None, meter)
    return loosened(value) if scope.loose and input.root != "split" else value


cdef object read_path(Input path, Bindings scope):
    cdef Extent[LEVELS] extents
    cdef Meter meter = Meter(&extents[0], 0)
    cdef Budget budget
    cdef long long began = monotonic_ns()
    memset(extents, 0, sizeof(extents))
    if scope.budget is not None and scope.budget.spent > REQUEST_COST:
        raise ExpressionError(OVER_BUDGET)
    try:
        return read_input(path, scope.variable(path.root), scope, &meter)
    finally:
        if meter.weight > SMALL_WEIGHT:
            budget = scope.request_budget()
            # As long again goes into the caller's copy.
            budget.spent += min(2 * (monotonic_ns() - began), READING_COST * meter.weight)


@cython.final
@cython.freelist(4)
cdef class Run:
    """One run in the library. It belongs to the thread that starts it.

    It goes ahead only if its worst case fits in the request's budget, and looks again whenever it
    fetches a larger value. The budget then pays the time that it took, but never more than that
    worst case, so that a busy machine refuses nothing that is sure to fit.
    """

    cdef Expression expression
    cdef Bindings scope
    cdef bytes extents  # its own, and written in place
    cdef Meter meter
    cdef int factor
    cdef long long began
    cdef long long worst
    cdef long long overhead  # the worst case of what is done outside the library
    cdef dict kept  # by name and key
    cdef dict errors  # of ours, each with its input, by the name that the library reports it under
    cdef str failure  # the library's words, which may hold values; ours if `costly` is set
    cdef object costly  # the term at which it became too costly
    cdef object interruption  # an exception that the library must not turn into a value
    cdef bint probing
    cdef bint marked

    cdef object start(self, Expression expression, Bindings scope, object program, int factor):
        cdef Budget budget = scope.request_budget()
        cdef bint calls_back = expression.fetches or self.probing
        self.expression, self.scope, self.factor = expression, scope, factor
        if budget.spent > REQUEST_COST:
            self.costly, self.failure = expression.rewriting.term, OVER_BUDGET
            return None
        self.began = self.began or monotonic_ns()
        self.extents = PyBytes_FromStringAndSize(NULL, len(expression.smallest))
        memcpy(<char*>self.extents, <char*>expression.smallest, len(self.extents))
        try:
            variables = self.bind()
            if not self.afford():
                self.worst = 0
                return None
            if calls_back:
                current.run = self
            value = self.call(program, variables)
        finally:
            if calls_back:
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
                value = self.scope.variable(input.root)
                if input.root != "now":
                    value = self.read(input, value)
                variables[input.variable] = value
            except ExpressionError as error:
                self.note(input.variable, input, error)
        return variables

    cdef object read(self, Input input, object value):
        self.meter.extents = <Extent*><char*>self.extents + LEVELS * input.index
        return read_input(input, value, self.scope, &self.meter)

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
        if self.overhead + self.worst > REQUEST_COST:
            self.costly, self.failure = expression.rewriting.term, TOO_COSTLY
        elif self.scope.budget.spent + self.overhead + self.worst > REQUEST_COST:
            self.costly, self.failure = expression.rewriting.term, OVER_BUDGET
        return self.costly is None

    cdef object call(self, object program, dict variables):
        try:
            outcome = program(None, variables)
            value = outcome.plain_value()
            # An error comes back as a value, whose plain form is its text.
            if type(value) is str and outcome.type().name() == "ERROR":
                self.failure = self.failure or value
            return value
        except Exception as error:  # the library raises several kinds, SystemError too
            self.failure = self.failure or str(error)

    cdef object fetch(self, list request):
        cdef Input input = self.expression.inputs[request[0]]
        if self.costly is not None or self.interruption is not None:
            raise ValueError
        try:
            if input.root == "split":
                value = request[1]
            else:
                value = self.read_kept(input.root, as_key(request[1]) if len(request) > 1 else None)
            self.meter.weight = 0
            try:
                value = self.read(input, value)
            finally:
                self.overhead += READING_COST * self.meter.weight
                self.afford()
            if self.costly is None:
                return value
        except ExpressionError as error:
            name = self.note("", input, error)
            raise ValueError(f'"{name}"') from None
        except BaseException as error:
            self.interruption = error
        raise ValueError

    cdef object read_kept(self, str root, object key):
        self.kept = self.kept or {}
        if (root, key) not in self.kept:
            self.kept[root, key] = self.scope.kept(root.removeprefix("kept."), key)
        return self.kept[root, key]


def fetch(list request):
    """The library calls this with an input's index, and then a key or the pieces of a split."""
    return (<Run?>current.run).fetch(request)


def mark():
    """The library calls this when a probe sees what it watches for."""
    (<Run?>current.run).marked = True
    raise ValueError


def exact_sum(list numbers):
    total = Decimal(0)
    for number in numbers:
        if type(number) is not int and not (type(number) is float and isfinite(number)):
            raise ValueError("sum of other things")
        total = EXACT.add(total, Decimal(repr(number)))
    if total != total.to_integral_value():
        return float(total)
    if not -(2 ** 63) <= total < 2 ** 63:
        raise ValueError("integer overflow")
    return int(total)


cdef object as_key(object key):
    if type(key) is str:
        return key
    cdef list parts = <list>key if type(key) is list else [key]
    for part in parts:
        if type(part) not in (str, int, float):
            raise ExpressionError("a key is a string, a number or a list of those")
    return tuple(as_json(key)) if type(key) is list else as_json(key)


cdef object as_json(object value):
    cdef type kind = type(value)
    if kind is str or kind is int or kind is bool or value is None:
        return value
    if kind is float:
        if not isfinite(value):
            raise ExpressionError("it gives a number that is not finite")
        return whole_as_int(value)
    if kind is list:
        return [as_json(item) for item in <list>value]
    if kind is dict:
        for name in <dict>value:
            if type(name) is not str:
                raise ExpressionError("it gives an object with a key that is not a string")
        # The library's order differs from one process to the next.
        return {name: as_json((<dict>value)[name]) for name in sorted(<dict>value)}
    if kind is datetime:
        return value.isoformat().replace("+00:00", "Z")
    if kind is timedelta:
        return f"{Decimal(value // timedelta.resolution).scaleb(-6).normalize():f}s"
    raise ExpressionError("it gives something that JSON cannot hold")
