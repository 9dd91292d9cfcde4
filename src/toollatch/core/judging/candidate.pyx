"""One call that is about to be judged: whose rules apply to it, and what it would take."""

cdef object Verdict = answers.Verdict
cdef str CONTEXT = SHOWN_CONTEXT


@cython.final
@cython.no_gc
cdef class Claim:
    """The amount that a call would take from one count."""

    cdef CompiledLimit limit
    cdef str id
    cdef object amount
    cdef object max  # None if it is not known, or need not be checked
    cdef SharedCount count  # None for one of the conversation's own
    cdef tuple linked  # the ids of the counts that the call takes from in its other forms
    cdef object used  # of its count, once it is judged


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Candidate:
    """It lasts for one request. Until `detach`, its fingerprints belong to their reader."""

    cdef Fold fold  # for another try of a run, one without that run
    cdef int64_t retried  # the number of that run, or -1
    cdef str name
    cdef CompiledTool own  # None for an unlisted tool
    cdef tuple tools  # whose rules apply: its own, then its groups
    cdef tuple unsure  # the groups whose `when` gave an error
    cdef tuple passed  # as in a `Captured` note, or None

    cdef Call call  # None when the question is whether the tool is hidden
    cdef str approval  # the name of the decision that comes with it, if any
    cdef object decision  # an operator's `Decided` note that it can use, or None
    cdef int64_t within  # how long a request to an operator would last, if it needs one
    cdef ArgumentList found
    cdef bytes held  # what `found` points into, once it is detached
    cdef str problem  # why its arguments are bad, or None
    cdef dict values, converted_values
    cdef dict respelled  # as they were written, if the tool gets other values
    cdef Schema schema

    cdef object bindings  # None unless a rule reads values
    cdef HistoryReader reader
    cdef list claims
    cdef Claim unmet  # the one that did not fit, if any
    cdef dict reserved  # in a dry run: count -> what the calls before this one would have taken
    cdef str fault_rule  # the first of its groups' and limits' expressions to give an error
    cdef object fault  # and that error

    # A group with `argumentsFrom`, or in shadow mode, judges a candidate of its own.
    cdef dict twins  # by group; None if there are none
    cdef bint shadow  # of a twin: it only reports
    cdef tuple derived  # of a twin: its arguments in their stored form, if they are not the call's

    cdef int read(self, Call call) except -1:
        cdef Fingerprinter arguments = fingerprinter_of(self.fold)
        self.call, self.approval = call, call.approval
        self.schema = self.fold.policy.schema_of(self.own)
        self.problem = arguments.read(call.arguments, self.schema, call.validated, call.schema)
        self.found = arguments.found
        cdef Policy policy = self.fold.policy
        if policy.reads_values or policy.retries or self.fold.timeline.notebook.requests:
            self.values, self.respelled = values_in(arguments), arguments.respelled

    cdef int detach(self) except -1:
        self.held = bytes_of(self.found)
        self.found.items = <const Argument*><const char*>self.held

    cdef int bind(self, str context, object budget) except -1:
        """Works out its groups and its claims. It changes nothing."""
        cdef CompiledTool tool
        cdef CompiledLimit limit
        cdef Candidate seen
        cdef Claim claim
        coverage = self.fold.policy.coverage_of(self.name)
        if not coverage.reads_values:
            return 0
        now, self.reader = self.fold.timeline.now, history_reader(self.fold)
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
        self.claims = []
        if self.call is not None and coverage.varies:
            self.tools, self.passed, self.twins = (), (), None
            for tool in coverage.possible:
                self.join(tool)
        for tool in self.tools + self.unsure:
            seen = self.seen_by(tool)
            for limit in () if tool.values is None else tool.values.limits:
                if self.call is not None or limit.hides:
                    seen.claim(limit, tool not in self.unsure)
            if seen.fault is not None and not seen.shadow:
                self.note_fault(seen.fault_rule, seen.fault)
        if self.retried >= 0:  # either try may be the one that takes effect
            taken = {t.count: t.amount for t in self.fold.timeline.captured(self.retried).takes}
            for claim in self.claims:
                claim.amount = max(claim.amount, taken.get(claim.id, 0))

    cdef int join(self, CompiledTool tool) except -1:
        """Puts the call under the tool's rules, unless a group's `when` says no."""
        cdef Candidate seen = self.add_twin(tool) if tool.shadow else self
        try:
            if not (tool is self.own or tool.when is None or tool.when.test(seen.bindings)):
                self.passed += (tool.name,) * self.fold.policy.reads_attempts
                return 0
            self.tools += (tool,)
        except ExpressionError as error:
            seen.note_fault(f"{tool.name}.when", error)
            if tool.shadow:
                return 0
            self.unsure += (tool,)
        if tool.shadow:
            seen.tools = (tool,)
        if tool.derivation is not None:
            (seen if tool.shadow else self.add_twin(tool)).derive(tool)

    cdef Candidate add_twin(self, CompiledTool group):
        cdef Candidate twin = Candidate.__new__(Candidate)
        cdef Bindings bindings = self.bindings
        self.detach()
        twin.fold, twin.name, twin.call, twin.claims = self.fold, self.name, self.call, self.claims
        twin.found, twin.held, twin.schema = self.found, self.held, self.schema
        twin.retried = self.retried
        twin.values, twin.tools, twin.unsure, twin.shadow = self.values, (), (), group.shadow
        if group.shadow:  # it may not use up the time that the enforced rules need
            bindings = bindings.with_arguments(self.values, self.schema)
            bindings.written, bindings.budget = self.respelled, bindings.budget.for_reports()
        twin.bindings = bindings
        self.twins = self.twins or {}
        self.twins[group] = twin
        return twin

    cdef int derive(self, CompiledTool group) except -1:
        """Makes a twin's arguments those that the group's `argumentsFrom` gives."""
        reader, schema = fingerprinter_of(self.fold), self.fold.policy.schema_of(group)
        self.values, self.schema = None, schema
        try:
            values, stored = derived_arguments(group.arguments_from, schema, self.bindings, reader)
            self.values, self.derived, self.found = values, stored, unpacked(stored[0], stored[1])
        except ExpressionError as error:
            self.note_fault(f"{group.name}.argumentsFrom", error)
        self.bindings = rebound(self.bindings, self.values, schema)

    cdef inline Candidate seen_by(self, CompiledTool tool):
        return self if self.twins is None else <Candidate>self.twins.get(tool, self)

    cdef inline View own_doubts(self):
        """None unless its tool has `idempotentFor`."""
        return None if self.own is None else self.own.doubts

    cdef int recheck(self, str context) except -1:
        """Binds it again, since earlier calls of its request may have changed what it read.

        No count can be loaded by now, so a claim on a new one is dropped, and refuses the call.
        """
        cdef Claim claim
        if self.reader is None or not (self.reader.read_runs or self.reader.fold is not self.fold):
            return 0
        counts = {claim.id: claim.count for claim in self.claims}
        self.fault, self.unsure = None, ()
        self.bind(context, (<Bindings>self.bindings).budget)
        for claim in self.claims.copy():
            claim.count = counts.get(claim.id)
            if claim.limit.shared and claim.count is None:
                self.claims.remove(claim)
                if not (<CompiledTool>self.fold.policy.by_name[claim.limit.owner]).shadow:
                    cause = "an earlier call of the request changed its count: send it again"
                    self.note_fault(claim.limit.rule, ExpressionError(cause))

    cdef int claim(self, CompiledLimit limit, bint checked) except -1:
        """One claim for each form of the call's `per` values."""
        cdef Claim claim
        cdef list ids = []
        most = None
        if limit.stopped is not None and self.call is not None:
            if self.shadow:
                return 0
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

    cdef object evaluate(self, object expression):
        return (<Expression>expression).evaluate(<Bindings>self.bindings)

    cdef int note_fault(self, str rule, object error) except -1:
        if self.fault is None:
            self.fault_rule, self.fault = rule, error.with_traceback(None)

    cdef bint counts_are_loaded(self) except -1:
        """Finds its toolset counts, or asks for every one that is missing."""
        cdef bint loaded = True
        cdef Claim claim
        for claim in self.claims or ():
            if claim.limit.shared:
                claim.count = shared_count(self.fold.policy.environment, claim.id)
                loaded &= claim.count is not None
        return loaded

    cdef object refusal(self, object reason, str rule, str message, tuple tools=(), str cause=""):
        """In shadow mode it allows the call all the same."""
        cause = cause and clipped(cause, MAX_CAUSE_BYTES)
        allowed = self.fold.policy.shadow or self.shadow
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
                for value in self.seen_by(tool).shown_value(name):
                    shown = shown or {}
                    shown[name] = within_bounds(value, name.startswith(CONTEXT))
        return shown

    cdef tuple shown_value(self, str name):
        """In a tuple, which is empty if there is none. An argument may be named as a path is."""
        if name.startswith(CONTEXT) and (self.schema is None or name not in self.schema.names()):
            with suppress(ExpressionError, KeyError, TypeError):
                context = (<Bindings?>self.bindings).variable("context")
                return (reduce(getitem, name.split(".")[1:], context),)
        values = None if self.values is None else self.converted()
        return (values[name],) if values and name in values else ()

    cdef str call_key(self):
        """For keepResult; empty if that does not apply."""
        cdef CompiledTool tool
        for tool in () if self.values is None else self.tools:
            if tool.values is not None and tool.values.keep_result:
                return self.values_key()
        return ""

    cdef str values_key(self):
        """Equal for calls of its tool whose every value is the same."""
        return key_text(self.name, fingerprinter_of(self.fold).key_of(self.converted()))


cdef Candidate candidate_of(Fold fold, str name):
    cdef Candidate candidate = Candidate.__new__(Candidate)
    candidate.fold, candidate.retried = fold, -1
    candidate.own = <CompiledTool>fold.policy.by_name.get(name)
    if candidate.own is None:
        candidate.name, candidate.tools = name, fold.policy.coverage_of(name).certain
    else:  # one string for all its runs
        candidate.name, candidate.tools = candidate.own.name, candidate.own.coverage.certain
    candidate.unsure = ()
    return candidate


cdef Fingerprinter fingerprinter_of(Fold fold):
    cdef Fingerprinter fingerprinter = <Fingerprinter>fold.policy.environment.fingerprinter
    fingerprinter.seed = fold.timeline.seed()
    return fingerprinter


cdef dict values_in(Fingerprinter arguments):
    """What expressions read: the tool gets the validated values, so those come first."""
    if arguments.validated is None:
        return arguments.written
    return {**arguments.written, **arguments.validated}


cdef str written_key_text(str name, ArgumentList arguments):
    return key_text(name, written_key(arguments))


cdef object new_budget(Fold fold):
    return TimeBudget.__new__(TimeBudget) if fold.policy.reads_values else None


cdef str key_text(str name, Digest key):
    return f"{name}:{key.low:x}:{key.high:x}"


cdef object within_bounds(object value, bint binds):
    """If it `binds` an approval, a cut value ends in a digest of the whole."""
    cdef bytes text = encode_json(value)
    if len(text) <= bounds.MAX_SHOWN_BYTES:
        return value
    whole, end = value if type(value) is str else text.decode(), xxh3_128_hex(text) if binds else ""
    return clipped(whole, bounds.MAX_SHOWN_BYTES - len(end)) + end
