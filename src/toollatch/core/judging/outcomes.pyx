"""Record: ends a run, with what its rules make of the result, and brings its counts into line."""

cimport cython
from libc.stdint cimport int64_t, uint64_t

from toollatch.core.arguments.fingerprint cimport (
    ArgumentList,
    has_form,
    hash_name,
    hash_text,
    last_key,
    same_key,
    without_loose,
    written_key,
)
from toollatch.core.compiled.policy cimport CompiledTool
from toollatch.core.counts.shared_count cimport SharedCount
from toollatch.core.folding.fold cimport Fold
from toollatch.core.history.facts cimport DIRECT, FAILED, PENDING, SUCCEEDED, UNKNOWN
from toollatch.core.history.timeline cimport Run, Timeline, arguments_of, run_at
from toollatch.core.judging.admission cimport attempts_of, earlier_run, objection, start_run
from toollatch.core.judging.attempt cimport Attempt, new_budget, values_in, written_key_text
from toollatch.core.judging.keeping cimport keep
from toollatch.core.native.bits cimport scramble
from toollatch.values.bindings cimport Bindings

from msgspec.structs import replace

from toollatch import bounds
from toollatch.core import answers, kinds
from toollatch.core.counts.count import CountsNotLoaded
from toollatch.core.history import notes
from toollatch.core.wording import MAX_CAUSE_BYTES, MAX_WARNINGS
from toollatch.errors import FailedPrecondition, NotFound
from toollatch.text import clipped, quoted
from toollatch.values import ExpressionError

cdef object Recorded = answers.Recorded
cdef dict OUTCOMES = kinds.OUTCOMES


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Report:
    """What a host or an operator says of how a run ended. It lasts for one request."""


cdef object record_call(
    ConversationState conversation, Call call, str request_id, Report report, Arguments arguments
):
    """A call that was never admitted. It is kept even if it broke a rule."""
    cdef CompiledTool tool = conversation.fold.policy.by_name.get(call.tool)
    if tool is not None and tool.is_group:
        raise NotFound(f"{quoted(call.tool)} is a group: record a call of a tool that it covers")
    cdef Attempt attempt = attempts_of(conversation, (call,), report.context, arguments)[0]
    cdef uint64_t request = 0
    if request_id:  # one id may come with several calls, and each is remembered
        request = scramble(hash_text(request_id)) + written_key(attempt.found).low
        request = scramble(request) + hash_name(call.tool)
    report.arguments, report.validated = call.arguments, call.validated
    cdef int64_t number = earlier_run(attempt, request)
    if number >= 0:
        return record_run(conversation, number, report, arguments)

    conversation.known_tool(call.tool)
    conversation.expire_leases()
    violation = objection(attempt, call.approved)
    if attempt.fault is not None:
        warn(report, attempt.fault_rule, attempt.fault, "the call could not be counted exactly")
    number = start_run(conversation, attempt, request, DIRECT, violation, arguments)
    recorded = record_run(conversation, number, report, arguments)
    return recorded if violation is None else replace(recorded, violation=violation)


cdef object record_run(
    ConversationState conversation, uint32_t number, Report report, Arguments arguments
):
    cdef Fold fold = conversation.fold
    cdef Timeline timeline = conversation.timeline
    cdef const Run* run = run_at(timeline, number)
    cdef int outcome = report.outcome
    cdef list counts = shared_counts_of(conversation, number)
    cdef list judges = None
    cdef str run_id = report.run_id or timeline.run_id(number)
    cdef bint has_result = outcome == SUCCEEDED or outcome == UNKNOWN and report.tool_error
    if fold.policy.reads_values and run.state != SUCCEEDED and has_result:
        judges = [t for t in fold.tools_of(number) if wants_result(t)]
    if judges:
        bindings = bindings_of(fold, number, report, arguments)
        if report.settlement is None:
            judged = judge_result([t for t in judges if not has_when(t)], report, bindings)
            outcome = outcome if judged == SUCCEEDED else judged
    if run.state != outcome and run.state not in (PENDING, UNKNOWN):
        raise FailedPrecondition(
            f"run {run_id} is already recorded as "
            f"{OUTCOMES[run.state].name.lower()}: only an unknown outcome can be changed"
        )

    conversation.expire_leases()
    if run.state != outcome:
        if run.state == UNKNOWN or report.settlement is not None:
            timeline.note(report.settlement or notes.Revised(number, outcome))
        if judges and outcome == SUCCEEDED:
            add_what_succeeded(conversation, number, judges, report, bindings)
        conversation.end(number, outcome)
        conversation.must_sync |= run.flags & DIRECT or report.settlement is not None
        for take, count in counts or ():
            (<SharedCount>count).add_end(
                run_id, take.amount, timeline.outcome(number, take.owner), timeline.now - run.time
            )
    warnings = () if report.warnings is None else tuple(report.warnings[:MAX_WARNINGS])
    return Recorded(run_id, None, warnings, OUTCOMES[outcome])


cdef list shared_counts_of(ConversationState conversation, uint32_t number):
    """Those that an open run took from, as (take, count). It may raise `CountsNotLoaded`."""
    captured = conversation.timeline.captured(number)
    if captured is None or run_at(conversation.timeline, number).state not in (PENDING, UNKNOWN):
        return None
    policy = conversation.fold.policy
    cdef list counts = [
        (take, policy.counts.find(policy.toolset, take.count))
        for take in captured.takes
        if take.shared
    ]
    for _, count in counts:
        if count is None:
            raise CountsNotLoaded
    return counts


cdef object bindings_of(Fold fold, uint32_t number, Report report, Arguments arguments):
    """`args` is unreadable unless the arguments that came with the outcome are the run's."""
    cdef const Run* run = run_at(fold.timeline, number)
    cdef ArgumentList stored = arguments_of(fold.timeline, run)
    cdef dict values = None
    schema = fold.policy.schema_of(fold.policy.by_name.get(<str>run.tool))
    arguments.seed = fold.timeline.seed()
    if report.arguments is not None:
        if arguments.read(report.arguments, schema, report.validated) is None:
            if is_the_same_call(stored, arguments.found, len(report.validated) > 0):
                values = values_in(arguments)
    return Bindings(
        <str>run.tool,
        values,
        schema,
        report.context,
        fold.timeline.now,
        fold.timeline.kept,
        report.result,
        new_budget(fold),
    )


cdef bint is_the_same_call(ArgumentList stored, ArgumentList given, bint validated) noexcept:
    """The last form is the one that the tool got, and so what a rule has read of the call."""
    stored = without_loose(stored)
    if not has_form(stored, written_key(given)):
        return False
    if given.count == 0 and not same_key(written_key(stored), written_key(given)):
        return False  # none came, though a schema may have dropped them all
    return not (stored.several or validated) or same_key(last_key(stored), last_key(given))


cdef int judge_result(list tools, Report report, object bindings) except -1:
    """What `failsWhen` makes of the result: succeeded if nothing. Doubt outweighs a failure."""
    cdef int outcome = SUCCEEDED
    cdef CompiledTool tool
    for tool in tools:
        if (fails_when := tool.values.fails_when) is not None:
            try:
                if report.result is None:
                    raise ExpressionError("no result came with the outcome")
                if fails_when.test(bindings):
                    outcome = max(outcome, FAILED)
            except ExpressionError as error:
                warn(report, f"{tool.name}.failsWhen", error, "the outcome is unknown")
                outcome = UNKNOWN
    return outcome


cdef int add_what_succeeded(
    ConversationState conversation, uint32_t number, list tools, Report report, object bindings
) except -1:
    """The outcomes of groups with a `when`, then kept values, then the result."""
    cdef Timeline timeline = conversation.timeline
    cdef dict outcomes = timeline.open_notebook().open_indexes().group_outcomes
    cdef bint keep_result = False
    cdef CompiledTool tool
    tools.sort(key=lambda each: ((<CompiledTool>each).is_group, (<CompiledTool>each).index))
    for tool in tools:
        if has_when(tool) and report.settlement is None and (number, tool.name) not in outcomes:
            if (outcome := judge_result([tool], report, bindings)) != SUCCEEDED:
                timeline.note(notes.GroupOutcome(number, tool.name, outcome))
    for tool in tools:
        if (number, tool.name) in outcomes:
            continue
        if timeline.was_reset(run_at(timeline, number), tool.name):
            continue  # it would only wipe out the values of later runs
        keep_result |= tool.values.keep_result
        for rule in tool.values.keeps:
            conversation.must_sync = True  # or an older value would be read in its place
            if (problem := keep(timeline, number, tool.name, rule, bindings)) is not None:
                warn(report, f"{tool.name}.keep.{rule.name}", problem, "the value is unreadable")
    if keep_result and report.result is not None:
        add_result(timeline, number, report)
    return 0


cdef int add_result(Timeline timeline, uint32_t number, Report report) except -1:
    cdef const Run* run = run_at(timeline, number)
    if len(report.result.encode()) > bounds.MAX_KEPT_BYTES:
        cause = f"the result has over {bounds.MAX_KEPT_BYTES:,} bytes"
        return warn(report, f"{<str>run.tool}.keepResult", cause, "it is not kept")
    key = written_key_text(<str>run.tool, arguments_of(timeline, run))
    captured = timeline.captured(number)
    call_key = captured.call_key if captured is not None and captured.call_key else key
    return timeline.note(notes.Result(number, report.result, key, call_key))


cdef inline bint wants_result(CompiledTool tool) except -1:
    return tool.values is not None and tool.values.wants_result


cdef inline bint has_when(CompiledTool tool) noexcept:
    return tool.when is not None


cdef int warn(Report report, str rule, object cause, str effect) except -1:
    report.warnings = report.warnings or []
    report.warnings.append(clipped(f"{rule}: {effect}: {cause}", MAX_CAUSE_BYTES))
    return 0
