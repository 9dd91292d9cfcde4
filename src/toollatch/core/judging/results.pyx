"""What a run's rules make of its result: `failsWhen`, `actual`, `keep`, `trust`, `keepResult`."""


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class RunReport:
    """What a host or an operator says of how a run ended. It lasts for one request."""

    cdef str run_id  # None until it is known
    cdef int outcome
    cdef bint tool_error
    cdef str context, result  # each is None if it is not known
    cdef str arguments, validated  # the first is None if they are not known
    cdef object settlement  # an operator's `Revised` note, or None
    cdef list warnings
    cdef ConversationState conversation  # this and the next two are set once its run is found
    cdef uint32_t number
    cdef dict counts  # as `shared_counts_of` gives them

    cdef int warn(self, str rule, object cause, str effect) except -1:
        self.warnings = self.warnings or []
        self.warnings.append(clipped(f"{rule}: {effect}: {cause}", MAX_CAUSE_BYTES))


cdef ResultRules result_rules(RunReport report):
    """None if no rule of the run reads its result."""
    cdef Fold fold = report.conversation.fold
    cdef list tools = [t for t in fold.tools_of(report.number) if (<CompiledTool>t).wants_result]
    if not tools:
        return None
    tools.sort(key=lambda tool: ((<CompiledTool>tool).is_group, (<CompiledTool>tool).index))
    cdef ResultRules rules = ResultRules.__new__(ResultRules)
    rules.timeline, rules.number, rules.report = fold.timeline, report.number, report
    rules.tools, rules.reader = tools, history_reader(fold, report.number)

    # `args` is unreadable unless the arguments that came with the outcome are the run's.
    cdef const StoredRun* run = run_at(fold.timeline, report.number)
    cdef dict values = None
    schema = fold.policy.schema_of(fold.policy.by_name.get(<str>run.tool))
    cdef Fingerprinter arguments = fingerprinter_of(fold)
    if report.arguments is not None:
        if arguments.read(report.arguments, schema, report.validated) is None:
            stored = arguments_of(fold.timeline, run)
            if is_the_same_call(stored, arguments.found, len(report.validated) > 0):
                values = values_in(arguments)
    rules.typed = schema is not None or bool(report.validated)
    ended = fold.timeline.now if run.state == PENDING else run.time
    rules.bindings = Bindings(
        <str>run.tool,
        values,
        schema,
        report.context,
        ended,
        rules.reader,
        report.result,
        new_budget(fold),
    )
    return rules


@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class ResultRules:
    """The rules of one run, bound to one report. It lasts for one request."""

    cdef Timeline timeline
    cdef uint32_t number
    cdef RunReport report
    cdef list tools  # those with a rule that reads the result: the tool, then its groups
    cdef HistoryReader reader
    cdef Bindings bindings
    cdef bint typed

    cdef Bindings seen_by(self, CompiledTool tool):
        """Derived arguments are readable only if they come out as they did when the run started."""
        cdef Fold fold = self.reader.fold
        if tool.derivation is None:
            return self.bindings
        schema = fold.policy.schema_of(tool)
        with suppress(ExpressionError):
            values, stored = derived_arguments(
                tool.arguments_from, schema, self.bindings, fingerprinter_of(fold)
            )
            if stored == derived_of(fold.timeline, tool.derivation, self.number):
                return rebound(self.bindings, values, schema)
        return rebound(self.bindings, None, schema)

    cdef int outcome(self) except -1:
        """Of the whole call. No `failsWhen` judges a settlement."""
        if self.report.settlement is not None:
            return self.report.outcome
        judged = self.judge([tool for tool in self.tools if (<CompiledTool>tool).when is None])
        return self.report.outcome if judged == SUCCEEDED else judged

    cdef int judge_groups(self) except -1:
        """Once the call has succeeded: notes each group with a `when` whose run has not."""
        cdef CompiledTool tool
        for tool in self.tools if self.report.settlement is None else ():
            if tool.when is not None and tool.name not in self.timeline.unknown_groups(self.number):
                if (outcome := self.judge([tool])) != SUCCEEDED:
                    outcome = UNKNOWN if self.timeline.earlier_tries(self.number) else outcome
                    self.timeline.note(notes.GroupOutcome(self.number, tool.name, outcome))

    cdef int judge(self, list tools) except -1:
        """What `failsWhen` makes of the result: succeeded if nothing. Doubt outweighs a failure."""
        cdef int outcome = SUCCEEDED
        cdef CompiledTool tool
        for tool in tools:
            if (fails_when := tool.values.fails_when) is not None:
                try:
                    if self.report.result is None:
                        raise ExpressionError("no result came with the outcome")
                    self.reader.rests_on = {}
                    failed = fails_when.test(self.seen_by(tool))
                    if self.reader.rests_on:
                        raise ExpressionError("it reads a kept value that is in doubt")
                    outcome = max(outcome, FAILED if failed else SUCCEEDED)
                except ExpressionError as error:
                    self.report.warn(f"{tool.name}.failsWhen", error, "the outcome is unknown")
                    outcome = UNKNOWN
        return outcome

    cdef int keep_values(self, list tools) except -1:
        """For those of its tools whose run has succeeded."""
        cdef bint keeps_result = False
        cdef CompiledKeep rule
        cdef CompiledTrust trust
        cdef CompiledTool tool
        for tool in tools:
            self.take_actuals(tool, False)
            if self.timeline.was_reset(run_at(self.timeline, self.number), tool.name):
                continue  # it would only wipe out the values of later runs
            keeps_result |= tool.values.keep_result
            bindings, typed = self.seen_by(tool), self.typed and tool.derivation is None
            self.reader.trusting = True
            for trust in tool.values.trusts:
                try:
                    apply_trust(self.timeline, trust, bindings)
                except ExpressionError as error:
                    self.report.warn(f"{tool.name}.trust.{trust.name}", error, "nothing is added")
            self.reader.trusting = False
            for rule in tool.values.keeps:
                self.report.conversation.must_sync = True  # or an older value would be read
                if problem := apply_keep(self.reader, tool, rule, bindings, typed):
                    rule_name = f"{tool.name}.keep.{rule.name}"
                    self.report.warn(rule_name, problem, "the value is unreadable")
        if keeps_result and self.report.result is not None:
            self.keep_result()

    cdef int take_actuals(self, CompiledTool tool, bint if_more) except -1:
        for limit in tool.values.limits:
            if (<CompiledLimit>limit).actual is not None:
                self.take_actual(limit, self.seen_by(tool), if_more)

    cdef int take_actual(self, CompiledLimit limit, Bindings bindings, bint if_more) except -1:
        """Puts the true amount in place of the estimate."""
        try:
            self.reader.rests_on = {}
            if (amount := amount_of(limit.actual.evaluate(bindings))) < 0:
                raise ExpressionError("it is below zero")
            if self.reader.rests_on:
                raise ExpressionError("it reads a kept value that is in doubt")
        except ExpressionError as error:
            return self.report.warn(f"{limit.rule}.actual", error, "the estimate stands")
        captured = self.timeline.captured(self.number) or Captured(self.number)
        takes = tuple([
            replace(take, amount=amount)
            if take.count.startswith(limit.id) and not (if_more and amount < take.amount)
            else take
            for take in captured.takes
        ])
        if takes != captured.takes:
            self.timeline.note(replace(captured, takes=takes))
            self.report.conversation.must_sync = True

    cdef int keep_result(self) except -1:
        cdef const StoredRun* run = run_at(self.timeline, self.number)
        if len(self.report.result.encode()) > bounds.MAX_KEPT_BYTES:
            cause = f"the result has over {bounds.MAX_KEPT_BYTES:,} bytes"
            return self.report.warn(f"{<str>run.tool}.keepResult", cause, "it is not kept")
        key = written_key_text(<str>run.tool, arguments_of(self.timeline, run))
        captured = self.timeline.captured(self.number)
        call_key = captured.call_key if captured is not None and captured.call_key else key
        return self.timeline.note(notes.Result(self.number, self.report.result, key, call_key))


cdef bint is_the_same_call(ArgumentList stored, ArgumentList given, bint validated) noexcept:
    """The last form is the one that the tool got, and so what a rule has read of the call."""
    stored = without_loose(stored)
    if not has_form(stored, written_key(given)):
        return False
    if given.count == 0 and not same_key(written_key(stored), written_key(given)):
        return False  # none came, though a schema may have dropped them all
    return not (stored.several or validated) or same_key(last_key(stored), last_key(given))
