"""Record and Settle: which outcome may follow which, and the counts that must follow it."""

cdef object Recorded = answers.Recorded
cdef str NOT_RECORDED = "your note was not recorded"
cdef dict OUTCOMES = kinds.OUTCOMES


cdef object record_call(
    ConversationState conversation, Call call, str request_id, RunReport report
):
    """A call that was never admitted. It is kept even if it broke a rule."""
    cdef CompiledTool tool = conversation.fold.policy.by_name.get(call.tool)
    if tool is not None and tool.is_group:
        raise NotFound(f"{quoted(call.tool)} is a group: record a call of a tool that it covers")
    conversation.expire_leases()
    cdef Candidate candidate = candidates_of(conversation, (call,), report.context, False)[0]
    cdef uint64_t request = 0
    if request_id:  # one id may come with several calls, and each is remembered
        request = scramble(hash_text(request_id)) + written_key(candidate.found).low
        request = scramble(request) + hash_name(call.tool)
    report.arguments, report.validated = call.arguments, call.validated
    if report.result is not None and call.tool == conversation.fold.policy.catalog.user_event:
        report.result = encode_json(report.result).decode()  # it is text, whatever it looks like
    cdef int64_t number = earlier_run(candidate, request)
    if number >= 0:
        return record_run(conversation, number, report)

    conversation.known_tool(call.tool)
    violation = objection(candidate, call.approved)  # which finds the yes that the call spends
    if (paused := check_pause(candidate)) is not None:
        violation = paused
    if candidate.fault is not None:
        report.warn(candidate.fault_rule, candidate.fault, "the call could not be counted exactly")
    number = start_run(conversation, candidate, request, DIRECT, violation)
    take_from_shared_counts(conversation, candidate, number)
    recorded = record_run(conversation, number, report)
    return recorded if violation is None else replace(recorded, violation=violation)


cdef object record_run(ConversationState conversation, uint32_t number, RunReport report):
    cdef Timeline timeline = conversation.timeline
    report.conversation, report.number = conversation, number
    report.counts = shared_counts_of(conversation, number)
    conversation.expire_leases()
    cdef const StoredRun* run = run_at(timeline, number)
    cdef bint by_agent = report.settlement is None
    cdef bint is_late = by_agent and timeline.settlement(number) is not None
    cdef int outcome = report.outcome
    cdef ResultRules rules = None
    if conversation.fold.policy.reads_values and (run.state != SUCCEEDED or not by_agent):
        if outcome == SUCCEEDED or outcome == UNKNOWN and report.tool_error:
            rules = result_rules(report)
            outcome = outcome if rules is None else rules.outcome()
    report.run_id = report.run_id or timeline.run_id(number)

    if run.state == SUCCEEDED and not by_agent and is_open(run):
        settle_groups(report, rules)
    elif by_agent and timeline.in_conflict(number):
        outcome = stay_in_conflict(report)
    elif is_late and outcome == SUCCEEDED and run.state == FAILED:
        reopen(conversation, number, report.counts)
        outcome = stay_in_conflict(report)
    elif by_agent and outcome != SUCCEEDED and timeline.earlier_tries(number):
        if run.state == PENDING and report.run_id == timeline.try_id(number):
            end_run(report, UNKNOWN, None)
        outcome = run.state or UNKNOWN  # one try's failure says nothing about the others
    elif run.state in (SUCCEEDED, FAILED):
        check_repeat(timeline, number, report, outcome)
    elif run.state != outcome:
        end_run(report, outcome, rules)
    if is_late and report.outcome == SUCCEEDED:
        raise_amounts(conversation, number, report)
    warnings = () if report.warnings is None else tuple(report.warnings[:MAX_WARNINGS])
    retryable = outcome == UNKNOWN and conversation.fold.may_retry(number)
    return Recorded(report.run_id, None, warnings, OUTCOMES[outcome], retryable)


cdef dict shared_counts_of(ConversationState conversation, uint32_t number):
    """The run's by their ids, if they can still change. It may raise `CountsNotLoaded`."""
    cdef Timeline timeline = conversation.timeline
    if (captured := timeline.captured(number)) is None:
        return None
    if not is_open(run_at(timeline, number)) and timeline.settlement(number) is None:
        return None
    environment = conversation.fold.policy.environment
    counts = {t.count: shared_count(environment, t.count) for t in captured.takes if t.shared}
    if None in counts.values():
        raise CountsNotLoaded
    return counts


cdef int end_run(RunReport report, int outcome, ResultRules rules) except -1:
    """Gives a pending or unknown run its outcome."""
    conversation, number = report.conversation, report.number
    cdef Timeline timeline = conversation.timeline
    cdef const StoredRun* run = run_at(timeline, number)
    if run.state == UNKNOWN or report.settlement is not None:
        timeline.note(report.settlement or notes.Revised(number, outcome))
    if rules is not None and outcome == SUCCEEDED:
        rules.judge_groups()
        unsuccessful = timeline.notebook.group_outcomes.get(number, ())
        rules.keep_values([t for t in rules.tools if (<CompiledTool>t).name not in unsuccessful])
    takes = timeline.captured(number).takes if report.counts else ()
    conversation.end(number, outcome)
    conversation.must_sync |= run.flags & DIRECT or report.settlement is not None
    return end_in_counts(conversation, number, takes, report.counts)


cdef int settle_groups(RunReport report, ResultRules rules) except -1:
    """The call has succeeded, so the settlement is about its groups whose run is unknown."""
    conversation, number = report.conversation, report.number
    cdef Timeline timeline = conversation.timeline
    cdef tuple groups = timeline.unknown_groups(number)
    timeline.note(replace(report.settlement, groups=groups))
    if rules is not None:
        rules.keep_values([tool for tool in rules.tools if (<CompiledTool>tool).name in groups])
    for group in groups:
        timeline.note(notes.GroupOutcome(number, group, report.outcome))
    conversation.refold()
    conversation.must_sync = True
    takes = [take for take in timeline.captured(number).takes if take.owner in groups]
    return end_in_counts(conversation, number, takes, report.counts)


cdef int raise_amounts(ConversationState conversation, uint32_t number, RunReport report) except -1:
    """The agent's result has come after a settlement, so its true amounts can only add."""
    cdef Timeline timeline = conversation.timeline
    cdef ResultRules rules = result_rules(report)
    if rules is None or report.result is None or (before := timeline.captured(number)) is None:
        return 0
    cdef int state = run_at(timeline, number).state  # it is unknown in a conflict
    for tool in rules.tools if state in (SUCCEEDED, UNKNOWN) else ():
        if timeline.outcome(number, (<CompiledTool>tool).name) == state:
            rules.take_actuals(tool, True)
    more = [  # a count replaces an unknown run's amount, and only adds to a final one
        new if state == UNKNOWN else replace(new, amount=plus(new.amount, negated(old.amount)))
        for old, new in zip(before.takes, timeline.captured(number).takes)
        if old != new
    ]
    conversation.refold()
    return end_in_counts(conversation, number, more, report.counts)


cdef int end_in_counts(ConversationState conversation, uint32_t number, takes, counts) except -1:
    cdef Timeline timeline = conversation.timeline
    cdef Policy policy = conversation.fold.policy
    cdef int64_t ago = timeline.now - run_at(timeline, number).time
    cdef SharedCount count
    for take in takes:
        if (count := counts.get(take.count)) is not None:
            outcome, limit = timeline.outcome(number, take.owner), policy.limit_of(take.count)
            before = count.use(limit) if limit and limit.actual else None
            count.add(Ended(timeline.run_id(number), take.amount, outcome, count.clock.now - ago))
            if before is not None and (event := near_limit(limit, count, before, limit.fixed_max)):
                announce(conversation, number, event)


cdef int reopen(ConversationState conversation, uint32_t number, dict counts) except -1:
    """A conflict: the run is unknown again, and takes back what its settlement had freed."""
    cdef Timeline timeline = conversation.timeline
    cdef int64_t ago = timeline.now - run_at(timeline, number).time
    cdef SharedCount count
    timeline.note(notes.Conflict(number))
    timeline.end(number, UNKNOWN)
    conversation.refold()
    conversation.must_sync = True
    for take in timeline.captured(number).takes if counts else ():
        if (count := counts.get(take.count)) is not None:
            ended = count.clock.now - ago
            count.add(count_facts.Reopened(timeline.run_id(number), take.amount, ended))
    announce(conversation, number, {"type": "run.conflict"})


cdef int stay_in_conflict(RunReport report) except -1:
    """Only an operator ends a conflict. If agents could, a retried Record would hide it."""
    cause = "it was settled as failed and then reported as succeeded, so an operator must settle it"
    report.warn(f"run {report.run_id}", cause, "conflict")
    return UNKNOWN


cdef int check_repeat(Timeline timeline, uint32_t number, RunReport report, int outcome) except -1:
    """A final outcome can only be given again. A settlement that is retried draws no warning."""
    cdef int state = run_at(timeline, number).state
    if report.settlement is not None and (earlier := timeline.settlement(number)) is not None:
        state = earlier.outcome  # or a group's
        said = f"the run was already settled as {OUTCOMES[state].name.lower()} {signed(earlier)}"
        if outcome != state:
            raise FailedPrecondition(f"{NOT_RECORDED}: {said}")
        if (earlier.by, earlier.note) != (report.settlement.by, report.settlement.note):
            report.warnings = [*(report.warnings or ()), f"{NOT_RECORDED}: {said}"]
    elif report.settlement is not None:
        report.warnings = [f"{NOT_RECORDED}: the agent had already reported this outcome"]
    if outcome != state:
        raise FailedPrecondition(
            f"run {report.run_id} is already recorded as "
            f"{OUTCOMES[state].name.lower()}: only an unknown outcome can be changed"
        )
