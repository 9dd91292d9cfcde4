"""One call that is about to be judged: whose rules apply to it, and what it would take."""

cimport cython

from toollatch.core.arguments.fingerprint cimport Argument, written_key
from toollatch.core.counts.amounts cimport amount_of, count_ids
from toollatch.core.counts.shared_count cimport SharedCount
from toollatch.core.judging.kept_reader cimport kept_reader
from toollatch.values.bindings cimport Bindings, Budget
from toollatch.values.expression cimport Expression

from contextlib import suppress
from functools import reduce
from operator import getitem

import msgspec

from toollatch import bounds
from toollatch.core.answers import Verdict
from toollatch.core.wording import MAX_CAUSE_BYTES
from toollatch.rules import SHOWN_CONTEXT
from toollatch.text import clipped
from toollatch.values import ExpressionError

cdef object encode_json = msgspec.json.Encoder().encode
cdef str CONTEXT = SHOWN_CONTEXT


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Claim:
    """The amount that a call would take from one count."""


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Attempt:
    """It lasts for one request. Until `detach`, its fingerprints belong to their reader."""

    cdef int read(self, Call call, Arguments arguments) except -1:
        self.call, self.approval = call, call.approval
        self.schema = self.fold.policy.schema_of(self.own)
        self.problem = arguments.read(call.arguments, self.schema, call.validated, call.schema)
        self.found = arguments.found
        if self.fold.policy.reads_values:
            self.values, self.respelled = values_in(arguments), arguments.respelled
        return 0

    cdef int detach(self) except -1:
        if self.found.count:
            self.held = (<const char*>self.found.items)[:self.found.count * sizeof(Argument)]
            self.found.items = <const Argument*><const char*>self.held
        return 0

    cdef int bind(self, str context, object budget) except -1:
        """Works out its groups and its claims. It changes nothing."""
        cdef CompiledTool tool
        cdef CompiledLimit limit
        coverage = self.fold.policy.coverage_of(self.name)
        if not coverage.reads_values:
            return 0
        now, self.reader = self.fold.timeline.now, kept_reader(self.fold)
        self.bindings = Bindings(
            self.name,
            self.values,
            self.schema,
            context,
            now,
            self.reader,
            None,
            budget,
            self.respelled,
            "" if self.call is None else self.call.schema,
        )
        if self.call is not None and len(coverage.possible) > len(coverage.certain):
            self.tools = ()
            for tool in coverage.possible:
                try:
                    if tool is self.own or tool.when is None or tool.when.test(self.bindings):
                        self.tools += (tool,)
                except ExpressionError as error:
                    self.note_fault(f"{tool.name}.when", error)
                    self.unsure += (tool,)
        self.claims = []
        for tool in self.tools + self.unsure:
            for limit in () if tool.values is None else tool.values.limits:
                if self.call is not None or limit.hides:
                    self.claim(limit, tool not in self.unsure)
        return 0

    cdef int recheck(self, str context) except -1:
        """After earlier calls of its request have started, and may have put in doubt what it read.

        It is too late to load a count. Only a group whose `when` is now an error could want one.
        """
        cdef Claim claim
        if self.reader is None or not self.reader.places:
            return 0
        counts = {claim.id: claim.count for claim in self.claims}
        self.fault, self.unsure = None, ()
        self.bind(context, (<Bindings>self.bindings).budget)
        self.claims = [
            claim for claim in self.claims if claim.id in counts or not claim.limit.shared
        ]
        for claim in self.claims:
            claim.count = counts.get(claim.id)
        return 0

    cdef int claim(self, CompiledLimit limit, bint checked) except -1:
        """One claim for each form of the call's `per` values."""
        cdef Claim claim
        cdef list ids = []
        most = None
        if limit.stopped is not None and self.call is not None:
            raise limit.stopped()
        try:
            amount = 1 if limit.sum is None else amount_of(self.evaluate(limit.sum))
            if amount < 0:
                raise ExpressionError("its sum is below zero")
            ids = count_ids(limit, <Bindings>self.bindings)
            if checked:
                most = limit.fixed_max if limit.max is None else amount_of(self.evaluate(limit.max))
        except ExpressionError as error:
            self.note_fault(limit.rule, error)
        for id in ids:
            claim = Claim.__new__(Claim)
            claim.limit, claim.id, claim.amount, claim.max = limit, id, amount, most
            if len(ids) > 1:
                claim.linked = tuple([other for other in ids if other != id])
            self.claims.append(claim)
        return 0

    cdef object evaluate(self, object expression):
        return (<Expression>expression).evaluate(<Bindings>self.bindings)

    cdef int note_fault(self, str rule, object error) except -1:
        if self.fault is None:
            self.fault_rule, self.fault = rule, error.with_traceback(None)
        return 0

    cdef bint counts_are_loaded(self) except -1:
        """Finds its toolset counts, or asks for every one that is missing."""
        cdef bint loaded = True
        cdef Claim claim
        for claim in self.claims or ():
            if claim.limit.shared:
                claim.count = self.fold.policy.counts.find(self.fold.policy.toolset, claim.id)
                loaded &= claim.count is not None
        return loaded

    cdef int take_from_shared_counts(self, uint32_t number) except -1:
        """For the run that it has become."""
        cdef Claim claim
        for claim in self.claims or ():
            if claim.count is not None:
                run = self.fold.timeline.run_id(number)
                lease = self.fold.lease_of(self.tools + self.unsure)
                (<SharedCount>claim.count).add_take(claim.limit, run, claim.amount, lease)
                if claim.linked:
                    (<SharedCount>claim.count).link(claim.linked)
        return 0

    cdef object refusal(self, object reason, str rule, str message, tuple tools=(), str cause=""):
        """In shadow mode it allows the call all the same."""
        cause = cause and clipped(cause, MAX_CAUSE_BYTES)
        allowed = self.fold.policy.shadow
        return Verdict(self.name, allowed, "", reason, tools, message, rule=rule, cause=cause)

    cdef dict converted(self):
        if self.converted_values is None and self.schema is not None:
            self.converted_values = self.schema.convert(self.values, True)
        return self.converted_values or self.values

    cdef dict shown(self):
        """The values that `show` names, or None."""
        cdef CompiledTool tool
        cdef dict shown = None
        for tool in self.tools:
            for name in () if tool.values is None else tool.values.show:
                for value in self.shown_value(name):
                    shown = shown or {}
                    shown[name] = within_bounds(value)
        return shown

    cdef tuple shown_value(self, str name):
        """In a tuple, which is empty if there is none. An argument may be named as a path is."""
        if name.startswith(CONTEXT) and (self.schema is None or name not in self.schema.names()):
            with suppress(ExpressionError, KeyError, TypeError):
                context = (<Bindings?>self.bindings).variable("context")
                return (reduce(getitem, name.split(".")[1:], context),)
        values = None if self.values is None else self.converted()
        return (values[name],) if values and name in values else ()

    cdef str call_key(self, Arguments arguments):
        """For keepResult; empty if that does not apply."""
        cdef CompiledTool tool
        for tool in () if self.values is None else self.tools:
            if tool.values is not None and tool.values.keep_result:
                return key_text(self.name, arguments.key_of(self.converted()))
        return ""


cdef Attempt attempt_of(Fold fold, str name):
    cdef Attempt attempt = Attempt.__new__(Attempt)
    attempt.fold = fold
    attempt.own = <CompiledTool>fold.policy.by_name.get(name)
    if attempt.own is None:
        attempt.name, attempt.tools = name, fold.policy.coverage_of(name).certain
    else:  # one string for all its runs
        attempt.name, attempt.tools = attempt.own.name, attempt.own.coverage.certain
    attempt.unsure = ()
    return attempt


cdef dict values_in(Arguments arguments):
    """What expressions read: the tool gets the validated values, so those come first."""
    if arguments.validated is None:
        return arguments.written
    return {**arguments.written, **arguments.validated}


cdef str written_key_text(str name, ArgumentList arguments):
    return key_text(name, written_key(arguments))


cdef object new_budget(Fold fold):
    return Budget.__new__(Budget) if fold.policy.reads_values else None


cdef str key_text(str name, Key key):
    return f"{name}:{key.low:x}:{key.high:x}"


cdef object within_bounds(object value):
    cdef bytes text = encode_json(value)
    if len(text) <= bounds.MAX_SHOWN_BYTES:
        return value
    return clipped(value if type(value) is str else text.decode(), bounds.MAX_SHOWN_BYTES)
