"""Admit: judges each call and, in the same step, starts its run and takes from its counts."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport uint32_t

from toollatch.core.arguments.call cimport Call
from toollatch.core.arguments.fingerprint cimport hash_text, same_key, written_key
from toollatch.core.compiled.policy cimport COUNTS, CompiledTool
from toollatch.core.counts.amounts cimport plus
from toollatch.core.counts.shared_count cimport SharedCount
from toollatch.core.folding.fold cimport Fold
from toollatch.core.folding.index cimport HOLDS
from toollatch.core.history.facts cimport APPROVED, FAILED, PENDING, UNKNOWN
from toollatch.core.history.timeline cimport Run, Timeline, arguments_of, run_at
from toollatch.core.judging.attempt cimport Claim, attempt_of, new_budget, written_key_text
from toollatch.core.judging.judge cimport judge, judge_all_but_repeats, judge_approval
from toollatch.core.native.bits cimport scramble

from msgspec.structs import replace

from toollatch import bounds
from toollatch.core import answers, wording
from toollatch.core.counts.count import CountsNotLoaded
from toollatch.core.history import notes
from toollatch.core.kinds import Reason

cdef object Verdict = answers.Verdict
cdef object Captured = notes.Captured
cdef object Take = notes.Take


cdef list attempts_of(
    ConversationState conversation, tuple calls, str context, Arguments arguments
):
    """All that comes before a change. It may raise `CountsNotLoaded`."""
    cdef Fold fold = conversation.fold
    cdef list attempts = []
    cdef bint loaded = True
    cdef Attempt attempt
    cdef Call call
    arguments.seed = conversation.timeline.seed()
    budget = new_budget(fold)
    for call in calls:
        attempt = attempt_of(fold, call.tool)
        attempt.read(call, arguments)
        if len(calls) > 1:
            attempt.detach()
        if budget is not None:
            attempt.bind(context, budget)
            loaded &= attempt.counts_are_loaded()
        attempts.append(attempt)
    if not loaded:
        raise CountsNotLoaded
    return attempts


cdef list admit(
    ConversationState conversation, list attempts, str request_id, Arguments arguments
):
    cdef Timeline timeline = conversation.timeline
    cdef list verdicts = []
    cdef uint64_t request
    cdef Attempt attempt
    conversation.expire_leases()
    for attempt in attempts:
        request = request_key(request_id, len(verdicts), attempt.call)
        verdict = decide(attempt, request, verdicts, arguments)
        if verdict is None or verdict.allowed and not verdict.replayed:
            number = start_run(conversation, attempt, request, 0, verdict, arguments)
            verdict = allowed(attempt, timeline.run_id(number), False, verdict)
        elif not verdict.allowed:
            note_refusal(timeline, attempt, verdict)
        verdicts.append(verdict)
    return verdicts


cdef list rehearse(
    ConversationState conversation, list attempts, str request_id, Arguments arguments
):
    """A dry run. Its runs are started only for its later calls to see, and then taken back."""
    cdef Timeline timeline = conversation.timeline
    cdef list verdicts = [], started = []
    cdef dict reserved = {}
    cdef uint64_t request
    cdef Attempt attempt
    cdef Claim claim
    conversation.expire_leases()
    cdef uint32_t fact_count = timeline.fact_count
    cdef int64_t written = timeline.written
    unsaved, timeline.unsaved, timeline.next_stamp = timeline.unsaved, None, timeline.stamp
    try:
        for attempt in attempts:
            attempt.reserved = reserved
            request = request_key(request_id, len(verdicts), attempt.call)
            verdict = decide(attempt, request, verdicts, arguments)
            if verdict is None or verdict.allowed and not verdict.replayed:
                tools = attempt.tools + attempt.unsure
                conversation.start(tools, attempt.name, attempt.found, 0, 0)
                started.append(tools)
                for claim in attempt.claims or ():
                    reserved[claim.id] = plus(reserved.get(claim.id, 0), claim.amount)
                verdict = allowed(attempt, "", False, verdict)
            verdicts.append(verdict)
        return verdicts
    finally:
        for tools in reversed(started):
            timeline.end(timeline.run_count - 1, FAILED)
            conversation.fold.ended(tools, timeline.run_count - 1, False)
            timeline.drop_last_run()
        timeline.unsaved, timeline.fact_count, timeline.written = unsaved, fact_count, written


cdef inline uint64_t request_key(str request_id, uint64_t place, Call call) except? 0:
    """Its upper half stands for the approval, which an id may name as `approval:NAME:RANDOM`."""
    cdef uint64_t key = scramble(hash_text(request_id) + place) if request_id else 0
    if call.approved and request_id.startswith("approval:"):
        return scramble(hash_text(request_id.rpartition(":")[0]) + place) << 32 | key >> 32
    return key


cdef object decide(Attempt attempt, uint64_t request, list earlier, Arguments arguments):
    """A refusal, the verdict that a retried call had before, or None."""
    cdef Timeline timeline = attempt.fold.timeline
    cdef int64_t number = earlier_run(attempt, request)
    if number >= 0 and run_at(timeline, number).state == PENDING:
        attempt.tools = attempt.fold.tools_of(number)  # a `when` may have changed its mind
        return allowed(attempt, timeline.run_id(number), True)
    if attempt.own is not None and not attempt.own.callable or not attempt.name:
        verdict = unknown_tool(attempt)
        return verdict if attempt.name else replace(verdict, allowed=False)  # even in shadow mode
    # Only a request whose approval made a run is remembered once that has ended.
    verdict = objection(
        attempt, attempt.call.approved and number < 0 and earlier_run(attempt, request >> 32) < 0
    )
    if verdict is not None and attempt.fold.policy.keeps_results and not verdict.allowed:
        return with_earlier_result(attempt, verdict, earlier, arguments)
    return verdict


cdef object objection(Attempt attempt, bint approved):
    """The first rule that a call of a tool or an event breaks, or None."""
    if attempt.own is None and not attempt.fold.policy.unlisted_allowed:
        return unknown_tool(attempt)
    if attempt.problem is not None:
        message = wording.bad_arguments(attempt.name, attempt.problem)
        return attempt.refusal(Reason.BAD_ARGUMENTS, "", message)
    verdict = judge(attempt)
    return judge_approval(attempt, approved) if verdict is None else verdict


cdef object unknown_tool(Attempt attempt):
    return attempt.refusal(Reason.UNKNOWN_TOOL, "", wording.unknown_tool(attempt.name))


cdef object allowed(Attempt attempt, str run_id, bint replayed, object shadowed=None):
    cdef bint wants_result = False
    cdef CompiledTool tool
    for tool in () if attempt.bindings is None else attempt.tools + attempt.unsure:
        wants_result |= tool.values is not None and tool.values.wants_result
    if shadowed is not None:
        return replace(shadowed, run=run_id, wants_result=wants_result)
    if replayed or wants_result:
        return Verdict(attempt.name, True, run_id, replayed=replayed, wants_result=wants_result)
    return Verdict(attempt.name, True, run_id)


cdef object with_earlier_result(Attempt attempt, verdict, list earlier, Arguments arguments):
    """If the call is refused only for repeating a run whose result was kept, it gets that."""
    cdef Fold fold = attempt.fold
    cdef Timeline timeline = fold.timeline
    owner, _, key = verdict.rule.rpartition(".")
    if key != "rerun" or timeline.notebook is None or not (call_key := attempt.call_key(arguments)):
        return verdict
    cdef dict results = timeline.notebook.results
    written = written_key_text(attempt.name, attempt.found)
    if (index := max(results.get(call_key, -1), results.get(written, -1))) < 0:
        return verdict
    kept = timeline.notebook.note(index)
    number, result = kept.run, kept.text
    tool = fold.policy.by_name[owner]
    if tool not in fold.tools_of(number):
        return verdict
    if fold.standing(tool, COUNTS, run_at(timeline, number)) != HOLDS:
        return verdict
    if judge_all_but_repeats(attempt) is not None or judge_approval(attempt, True) is not None:
        return verdict
    if size_of(result) + sum([size_of(v.result) for v in earlier]) > bounds.MAX_KEPT_BYTES:
        result = None  # the reply must stay small enough for any client
    return replace(verdict, duplicate_of=timeline.run_id(number), result=result)


cdef Py_ssize_t size_of(str text) except -1:
    cdef Py_ssize_t length = 0
    if text is not None:
        PyUnicode_AsUTF8AndSize(text, &length)
    return length


cdef int64_t earlier_run(Attempt attempt, uint64_t request) except -2:
    """The number of the run that this very call made when it was first sent, or -1."""
    cdef int64_t number = attempt.fold.run_of_request(request)
    if number < 0:
        return -1
    cdef const Run* run = run_at(attempt.fold.timeline, number)
    then = written_key(arguments_of(attempt.fold.timeline, run))
    if <str>run.tool == attempt.name and same_key(then, written_key(attempt.found)):
        return number
    return -1


cdef int start_run(
    ConversationState conversation,
    Attempt attempt,
    uint64_t request,
    int flags,
    object violation,
    Arguments arguments,
) except -1:
    """Gives the run's number."""
    cdef Timeline timeline = conversation.timeline
    cdef tuple tools = attempt.tools + attempt.unsure if attempt.unsure else attempt.tools
    cdef Call call = attempt.call
    cdef CompiledTool tool
    cdef Claim claim
    cdef list groups, takes
    cdef bint grouped = len(tools) > (attempt.own is not None)
    approver = call.approver if call.approved else ""
    if grouped or approver or violation is not None or attempt.bindings is not None:
        groups = [tool.name for tool in tools if tool is not attempt.own]
        takes = []
        for claim in attempt.claims or ():
            takes.append(Take(claim.id, claim.amount, claim.limit.owner, claim.count is not None))
            if claim.count is not None:
                (<SharedCount>claim.count).add_take(
                    claim.limit,
                    timeline.run_id(timeline.run_count),
                    claim.amount,
                    attempt.fold.lease_of(tools),
                )
        shown, call_key = attempt.shown(), attempt.call_key(arguments)
        if groups or takes or shown or approver or call_key or violation is not None:
            broken = None if violation is None else refusal_note(violation, None)
            timeline.note(Captured(
                timeline.run_count, tuple(groups), tuple(takes), shown, approver, call_key, broken
            ))
    flags |= APPROVED if call.approved else 0
    cdef int number = conversation.start(tools, attempt.name, attempt.found, request, flags)
    for tool in attempt.unsure:  # it counts and blocks, and meets no prerequisite
        timeline.note(notes.GroupOutcome(number, tool.name, UNKNOWN))
    conversation.must_sync = True
    return number


cdef int note_refusal(Timeline timeline, Attempt attempt, object verdict) except -1:
    if timeline.open_notebook().has_room_for_refusal(timeline.run_count):
        timeline.note(refusal_note(verdict, attempt.shown()))
    return 0


cdef object refusal_note(object verdict, dict shown):
    return notes.Refusal(
        verdict.tool, int(verdict.reason), verdict.rule, verdict.message, verdict.cause, shown
    )
