"""The first rule that a call breaks, among those of its tool and its groups."""

from libc.stdint cimport int64_t

from toollatch.core.arguments.projection cimport Keys, Projection
from toollatch.core.compiled.policy cimport CompiledTool
from toollatch.core.counts.amounts cimport negated, plus
from toollatch.core.counts.count cimport Count
from toollatch.core.counts.shared_count cimport SharedCount
from toollatch.core.judging.attempt cimport Claim
from toollatch.core.judging.judge_runs cimport (
    judge_blockers,
    judge_parameters,
    judge_prerequisites,
    judge_run_limit,
)
from toollatch.values.expression cimport Expression

from toollatch.core import wording
from toollatch.core.judging.kept_reader import KeptInDoubt
from toollatch.core.kinds import Reason
from toollatch.values import ExpressionError

ctypedef object (*Rule)(Attempt attempt, CompiledTool tool)


cdef object judge(Attempt attempt):
    """The refusal, approval aside, or None. With no call, why the tool is hidden."""
    cdef CompiledTool tool
    cdef bint by_name = True, keyed = False
    attempt.fold.refresh()
    for tool in attempt.tools:
        by_name &= attempt.fold.allows_name(tool.index)
        keyed |= tool.keyed
    if not by_name and (verdict := first_broken(attempt, judge_run_limit)) is not None:
        return verdict
    if (verdict := first_broken(attempt, judge_parameters)) is not None:
        return verdict
    if by_name and not keyed and attempt.bindings is None:
        return None
    return judge_later_rules(attempt)


cdef object judge_all_but_repeats(Attempt attempt):
    """After `judge`: the same, without `rerun`."""
    if (verdict := first_broken(attempt, judge_max_runs)) is not None:
        return verdict
    return judge_later_rules(attempt)


cdef object judge_approval(Attempt attempt, bint approved, bint spent):
    """A yes that is `spent` is refused even where no rule asks for one: it is a repeat."""
    cdef CompiledTool tool
    cdef str asking = None
    for tool in attempt.tools:
        needed = tool.needs_approval
        if tool.values is not None and tool.values.approval is not None:
            try:
                needed = tool.values.approval.test(attempt.bindings)
            except ExpressionError as error:
                return not_judged(attempt, f"{tool.name}.needsApproval", error)
        if needed and asking is None:
            asking = tool.name
    if not spent and (asking is None or approved):
        return None
    rule = "" if asking is None else f"{asking}.needsApproval"
    words = wording.approval_spent if spent else wording.approval_needed
    return attempt.refusal(Reason.APPROVAL_NEEDED, rule, words(attempt.name))


cdef object judge_dotted_names(Attempt attempt):
    """A name such as `order.id` was surely meant as a path, unless a schema lists it."""
    cdef CompiledTool tool
    cdef Keys keys
    for tool in attempt.tools:
        for name, rule in tool.dotted.items():
            Projection((name,)).keys(attempt.found, &keys, True)
            if not (keys.count or attempt.schema is not None and attempt.schema.lists(name)):
                cause = f"the call has no argument {name!r}: a name with a dot in it is no path"
                return not_judged(attempt, rule, ExpressionError(cause))
    return None


cdef object judge_later_rules(Attempt attempt):
    cdef CompiledTool tool
    cdef Claim claim
    for claim in attempt.claims or ():
        if claim.max is not None and (verdict := judge_limit(attempt, claim)) is not None:
            return verdict
    if (verdict := first_broken(attempt, judge_blockers)) is not None:
        return verdict
    for tool in attempt.tools:
        unmet = judge_prerequisites(attempt, tool)
        if unmet is not None and (verdict is None or unmet.reason < verdict.reason):
            verdict = unmet
    if verdict is not None or attempt.bindings is None:
        return verdict
    if attempt.fault is not None:
        return not_judged(attempt, attempt.fault_rule, attempt.fault)
    return first_broken(attempt, judge_conditions)


cdef inline object first_broken(Attempt attempt, Rule rule):
    for tool in attempt.tools:
        if (verdict := rule(attempt, <CompiledTool>tool)) is not None:
            return verdict
    return None


cdef object judge_max_runs(Attempt attempt, CompiledTool tool):
    return None if tool.once else judge_run_limit(attempt, tool)


cdef object judge_limit(Attempt attempt, Claim claim):
    cdef Count count = claim.count
    cdef int64_t now = attempt.fold.timeline.now, freed
    limit = claim.limit
    if count is None:
        count = attempt.fold.count(limit, claim.id)
    else:
        now = (<SharedCount>count).clock.now
    used = count.used(limit, now)
    wanted = plus(used, claim.amount)
    if attempt.reserved:
        wanted = plus(wanted, attempt.reserved.get(claim.id, 0))
    if wanted <= claim.max:
        return None
    attempt.unmet, claim.used = claim, used
    message = limit.written.message
    if not message:
        freed = count.when_freed(limit, plus(wanted, negated(claim.max)))
        wait = (freed - now) / 1e6 if freed else 0
        running = plus(wanted, negated(count.running)) <= claim.max
        message = wording.limit_reached(attempt.name, limit.written.name, wait, running)
    return attempt.refusal(Reason.LIMIT_REACHED, limit.rule, message)


cdef object judge_conditions(Attempt attempt, CompiledTool tool):
    if tool.values is None:
        return None
    for condition in tool.values.hiding if attempt.call is None else tool.values.conditions:
        try:
            if (<Expression>condition.that).test(attempt.bindings):
                continue
        except ExpressionError as error:
            return not_judged(attempt, condition.rule, error)
        message = condition.message or wording.condition_failed(attempt.name)
        asks_why = attempt.call is None or attempt.reserved is not None  # so no agent waits for it
        cause = condition.that.explain(attempt.bindings) if asks_why else ""
        return attempt.refusal(Reason.CONDITION_FAILED, condition.rule, message, (), cause)
    return None


cdef object not_judged(Attempt attempt, str rule, object error):
    """The author's message is for a condition that is false, so it is not given here."""
    if isinstance(error, KeptInDoubt):
        message = wording.in_doubt(attempt.name, error.name, error.tool, error.pending)
        return attempt.refusal(Reason.CONDITION_FAILED, rule, message)
    message = wording.not_judged(attempt.name)
    return attempt.refusal(Reason.CONDITION_FAILED, rule, message, (), str(error))
