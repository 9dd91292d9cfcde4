"""Admit: judges each call and, in the same step, starts its run and takes from its counts."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize

from toollatch.core.arguments.call cimport Call
from toollatch.core.arguments.fingerprint cimport hash_text, same_key, written_key
from toollatch.core.compiled.policy cimport COUNTS, CompiledTool
from toollatch.core.counts.amounts cimport plus
from toollatch.core.folding.fold cimport Fold
from toollatch.core.folding.index cimport HOLDS
from toollatch.core.history.facts cimport APPROVED, PENDING, UNKNOWN
from toollatch.core.history.notebook cimport Approval, Notebook
from toollatch.core.history.timeline cimport Run, Timeline, arguments_of, run_at
from toollatch.core.judging.approvals cimport is_denied, is_spent, name_by_request
from toollatch.core.judging.attempt cimport Claim, attempt_of, new_budget, written_key_text
from toollatch.core.judging.judge cimport (
    judge,
    judge_all_but_repeats,
    judge_approval,
    judge_dotted_names,
)
from toollatch.core.judging.keeping cimport writes_at_start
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
    ConversationState conversation, tuple calls, str context, str request_id, Arguments arguments
):
    conversation.expire_leases()
    cdef list attempts = attempts_of(conversation, calls, context, arguments), verdicts = []
    cdef uint64_t request
    cdef Attempt attempt
    name_by_request(attempts, request_id, True)
    for attempt in attempts:
        request = request_key(request_id, len(verdicts))
        verdict = decide(attempt, request, context, verdicts, arguments)
        if starts_run(verdict):
            number = start_run(conversation, attempt, request, 0, verdict, arguments)
            attempt.take_from_shared_counts(number)
            verdict = allowed(attempt, conversation.timeline.run_id(number), False, verdict)
        elif not verdict.allowed:
            note_refusal(conversation, attempt, verdict)
        verdicts.append(verdict)
    return verdicts


cdef list rehearse(
    ConversationState conversation, tuple calls, str context, str request_id, Arguments arguments
):
    """A dry run. Later calls must see the runs of earlier ones, so those start in a copy."""
    cdef bint several = len(calls) > 1
    conversation = conversation.scratch_copy() if several else conversation.as_of_now()
    cdef list attempts = attempts_of(conversation, calls, context, arguments), verdicts = []
    cdef dict reserved = {}
    cdef Attempt attempt
    cdef Claim claim
    name_by_request(attempts, request_id, several)
    for attempt in attempts:
        attempt.reserved = reserved
        request = request_key(request_id, len(verdicts))
        verdict = decide(attempt, request, context, verdicts, arguments)
        if starts_run(verdict):
            if several:
                start_run(conversation, attempt, 0, 0, verdict, arguments)
            for claim in attempt.claims or ():
                if claim.count is not None:
                    reserved[claim.id] = plus(reserved.get(claim.id, 0), claim.amount)
            verdict = allowed(attempt, "", False, verdict)
        elif several and not verdict.allowed:
            note_refusal(conversation, attempt, verdict)
        verdicts.append(verdict)
    return verdicts


cdef inline uint64_t request_key(str request_id, uint64_t place) except? 0:
    return scramble(hash_text(request_id) + place) if request_id else 0


cdef inline bint starts_run(object verdict) except -1:
    return verdict is None or verdict.allowed and not verdict.replayed


cdef object decide(
    Attempt attempt, uint64_t request, str context, list earlier, Arguments arguments
):
    """A refusal, the verdict that a retried call had before, or None. It changes nothing."""
    cdef Timeline timeline = attempt.fold.timeline
    cdef int64_t number = earlier_run(attempt, request)
    if number >= 0 and run_at(timeline, number).state == PENDING:
        attempt.tools = attempt.fold.tools_of(number)  # a `when` may have changed its mind
        return allowed(attempt, timeline.run_id(number), True)
    if attempt.approval and is_denied(attempt):
        return replace(denial(attempt), allowed=False)  # even in shadow mode
    if attempt.own is not None and not attempt.own.callable or not attempt.name:
        verdict = unknown_tool(attempt)
        return verdict if attempt.name else replace(verdict, allowed=False)  # likewise
    if earlier:
        attempt.recheck(context)
    # An approved request is remembered after its run has ended, so that a retry cannot run again.
    verdict = objection(attempt, attempt.call.approved and number < 0)
    if verdict is not None and attempt.fold.policy.keeps_results and not verdict.allowed:
        return with_earlier_result(attempt, verdict, earlier, arguments)
    return verdict


cdef object objection(Attempt attempt, bint approved):
    """The first rule that a call of a tool or an event breaks, or None."""
    if attempt.approval and is_denied(attempt):
        return denial(attempt)
    if attempt.own is None and not attempt.fold.policy.unlisted_allowed:
        return unknown_tool(attempt)
    if attempt.problem is not None:
        message = wording.bad_arguments(attempt.name, attempt.problem)
        return attempt.refusal(Reason.BAD_ARGUMENTS, "", message)
    if attempt.fold.policy.compares_dotted and (verdict := judge_dotted_names(attempt)) is not None:
        return verdict
    if (verdict := judge(attempt)) is not None:
        return verdict
    return judge_approval(attempt, approved, attempt.approval and is_spent(attempt))


cdef object denial(Attempt attempt):
    return attempt.refusal(Reason.APPROVAL_DENIED, "", wording.approval_denied(attempt.name))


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
    kept = results.get(call_key)
    as_written = results.get(written_key_text(attempt.name, attempt.found))
    if kept is None or as_written is not None and as_written.run > kept.run:
        kept = as_written
    if kept is None:
        return verdict
    number, result = kept.run, kept.text
    tool = fold.policy.by_name[owner]
    if tool not in fold.tools_of(number):
        return verdict
    if fold.standing(tool, COUNTS, run_at(timeline, number)) != HOLDS:
        return verdict
    if judge_all_but_repeats(attempt) is not None:
        return verdict
    if judge_approval(attempt, True, False) is not None:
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
    """Gives the run's number. It leaves the toolset's counts to the caller."""
    cdef Timeline timeline = conversation.timeline
    cdef tuple tools = attempt.tools + attempt.unsure if attempt.unsure else attempt.tools
    cdef CompiledTool tool
    cdef bint grouped = len(tools) > (attempt.own is not None)
    if grouped or attempt.call.approved or violation is not None or attempt.bindings is not None:
        captured = capture(attempt, tools, violation, arguments)
        if captured != Captured(timeline.run_count):
            timeline.note(captured)
    flags |= APPROVED if attempt.call.approved else 0
    cdef int number = conversation.start(tools, attempt.name, attempt.found, request, flags)
    for tool in attempt.unsure:  # it counts and blocks, and meets no prerequisite
        timeline.note(notes.GroupOutcome(number, tool.name, UNKNOWN))
    conversation.must_sync = True
    return number


cdef object capture(Attempt attempt, tuple tools, object violation, Arguments arguments):
    cdef Call call = attempt.call
    cdef list takes = []
    cdef Claim claim
    for claim in attempt.claims or ():
        takes.append(Take(claim.id, claim.amount, claim.limit.owner, claim.count is not None))
    return Captured(
        attempt.fold.timeline.run_count,
        group_names(attempt, tools),
        tuple(takes),
        attempt.shown(),
        call.approver if call.approved else "",
        attempt.call_key(arguments),
        None if violation is None else refusal_note(attempt, violation, None),
        () if attempt.bindings is None else writes_at_start(tools, attempt.bindings),
        attempt.approval if call.approved else "",
    )


cdef int note_refusal(ConversationState conversation, Attempt attempt, object verdict) except -1:
    """Past the record's bounds it is only counted, which still keeps its conversation alive."""
    cdef Timeline timeline = conversation.timeline
    cdef Notebook notebook = timeline.open_notebook()
    cdef Approval approval = notebook.approvals.get(attempt.approval)
    if verdict.reason is Reason.APPROVAL_DENIED and (approval is None or not approval.denied):
        note = refusal_note(attempt, verdict, attempt.shown())
        note = replace(note, approval=attempt.approval, approver=attempt.call.approver)
        conversation.must_sync = True
        return timeline.note(note)
    if notebook.has_room_for_refusal(timeline.run_count):
        return timeline.note(refusal_note(attempt, verdict, attempt.shown()))
    return timeline.add_unrecorded_refusal()


cdef object refusal_note(Attempt attempt, object verdict, dict shown):
    cdef Claim claim = attempt.unmet
    excess = None
    if verdict.reason is Reason.LIMIT_REACHED:
        excess = notes.Excess(claim.id, claim.used, claim.amount, claim.limit.fixed_max)
    return notes.Refusal(
        verdict.tool,
        int(verdict.reason),
        verdict.rule,
        verdict.message,
        verdict.cause,
        shown,
        groups=group_names(attempt, attempt.tools + attempt.unsure),
        excess=excess,
    )


cdef inline tuple group_names(Attempt attempt, tuple tools):
    return tuple([(<CompiledTool>tool).name for tool in tools if tool is not attempt.own])
