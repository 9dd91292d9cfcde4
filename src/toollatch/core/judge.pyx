"""The first rule that a call breaks, with what the model needs to be told about it."""

from libc.stdint cimport int64_t, uint32_t

from toollatch.core.bits cimport has_bit
from toollatch.core.index cimport HOLDS
from toollatch.core.policy cimport BLOCKS, Link, View
from toollatch.core.table cimport Bucket
from toollatch.core.timeline cimport PENDING, Run

from toollatch.core import wording
from toollatch.core.answers import Verdict
from toollatch.core.kinds import Reason

cdef uint32_t FURTHEST_WAIT = 64  # runs to look through for how long to wait


cdef object refusal(Fold fold, str tool, object reason, str message, tuple tools=()):
    return Verdict(tool, fold.policy.shadow, "", reason, tools, message)


cdef object judge(Fold fold, CompiledTool gate, const ArgumentList* arguments):
    """The verdict that refuses the call, or None. With no arguments, why the tool is hidden."""
    fold.refresh()
    if fold.allows_name(gate.index) and (arguments == NULL or not gate.keyed):
        return None
    verdict = judge_run_limit(fold, gate)
    if verdict is None:
        verdict = judge_parameters(fold, gate, arguments)
    if verdict is None:
        verdict = judge_blockers(fold, gate, arguments)
    if verdict is None:
        verdict = judge_prerequisites(fold, gate, arguments)
    return verdict


cdef object judge_run_limit(Fold fold, CompiledTool gate):
    if not has_bit(fold.spent, gate.index):
        return None
    cdef Bucket* runs = fold.bucket_of_all(gate.counting)
    cdef const Run* last_to_go = NULL  # the run whose expiry makes room for another
    cdef uint32_t excess
    if runs.pending < gate.limit:
        excess = runs.pending + runs.has.queue.length - gate.limit
        last_to_go = fold.holder(gate.counting, runs, min(excess + 1, FURTHEST_WAIT))
        if last_to_go == NULL:
            last_to_go = fold.holder(gate.counting, runs)
    run = obstacle(fold, gate, last_to_go, (), gate.rerun_window, gate.rerun_after)
    return refusal(fold, gate.name, Reason.RUN_LIMIT, wording.run_limit(gate.limit, run))


cdef object judge_parameters(Fold fold, CompiledTool gate, const ArgumentList* arguments):
    cdef View view = gate.by_parameters
    if view is None or arguments == NULL:
        return None
    cdef Bucket* runs = fold.bucket(view, view.projection, arguments[0])
    if not in_force(fold, view, runs):
        return None
    same = () if view.projection.all_but else tuple([(n, n) for n in view.projection.names])
    run = obstacle(fold, gate, witness(fold, view, runs), same, gate.rerun_window, gate.rerun_after)
    return refusal(fold, gate.name, Reason.SAME_PARAMETERS, wording.same_parameters(run))


cdef object judge_blockers(Fold fold, CompiledTool gate, const ArgumentList* arguments):
    cdef dict blockers = None
    cdef Link link
    cdef CompiledTool other
    cdef Bucket* runs
    for link in gate.blocked_by:
        if arguments == NULL and not link.own.name_only:
            continue
        runs = linked_runs(fold, link, arguments)
        if in_force(fold, link.view, runs):
            other = fold.policy.gates[link.view.tool]
            blockers = blockers or {}
            blockers[other.name] = obstacle(
                fold,
                other,
                witness(fold, link.view, runs),
                link.same,
                other.valid_for,
                other.undone_by,
            )
    if blockers is None:
        return None
    message = wording.blocked(gate.name, list(blockers.values()))
    return refusal(fold, gate.name, Reason.BLOCKED, message, tuple(blockers))


cdef object judge_prerequisites(Fold fold, CompiledTool gate, const ArgumentList* arguments):
    cdef list unmet = None
    cdef list any_of
    cdef Link link
    for any_of in gate.prerequisites:
        for link in any_of:
            if is_met(fold, link, arguments):
                break
        else:
            unmet = unmet or []
            unmet.append([need_of(fold, link, arguments) for link in any_of])
    if unmet is None:
        return None
    tools = tuple({need.tool: None for needs in unmet for need in needs})
    if all([any([need.running for need in needs]) for needs in unmet]):
        message = wording.prerequisites_running(gate.name, unmet)
        return refusal(fold, gate.name, Reason.PREREQUISITES_RUNNING, message, tools)
    message = wording.prerequisites_missing(gate.name, unmet)
    return refusal(fold, gate.name, Reason.PREREQUISITES_MISSING, message, tools)


cdef bint is_met(Fold fold, Link link, const ArgumentList* arguments) except -1:
    if arguments == NULL or link.own.name_only:
        return has_bit(fold.granting, link.view.tool)
    if not link.own.all_present(arguments[0]):
        return False
    return fold.holder(link.view, linked_runs(fold, link, arguments)) != NULL


cdef inline Bucket* linked_runs(Fold fold, Link link, const ArgumentList* arguments) noexcept:
    if arguments == NULL:
        return fold.bucket_of_all(link.any_run)
    return fold.bucket(link.view, link.own, arguments[0])


cdef inline bint in_force(Fold fold, View view, Bucket* runs) except -1:
    """Whether one of these runs counts, or blocks: a pending one always does."""
    return runs != NULL and (runs.pending > 0 or fold.holder(view, runs) != NULL)


cdef const Run* witness(Fold fold, View view, Bucket* runs) except? NULL:
    """Of runs in force, the one that lasts longest: an ended one, or NULL for a pending one."""
    cdef CompiledTool gate = fold.policy.gates[view.tool]
    cdef const Run* oldest = fold.holder(view, runs)
    cdef bint expires = (gate.valid_for if view.purpose == BLOCKS else gate.rerun_window) != 0
    if oldest == NULL or runs.pending and expires:
        return NULL
    cdef const Run* latest = &fold.timeline.runs[runs.latest - 1]
    return latest if fold.standing(gate, view.purpose, latest) == HOLDS else oldest


cdef object obstacle(
    Fold fold, CompiledTool gate, const Run* run, tuple same, int64_t duration, list cleared_by
):
    """Describes an ended run of the gate's tool, or for NULL a pending one."""
    cdef int state = PENDING if run == NULL else run.state
    cdef double wait = 0
    if run != NULL and duration:
        wait = (run.time + duration - fold.timeline.now) / 1e6
    names = [(<CompiledTool>fold.policy.gates[(<Link>link).view.tool]).name for link in cleared_by]
    return wording.Obstacle(gate.name, state, same, wait, names)


cdef object need_of(Fold fold, Link link, const ArgumentList* arguments):
    """Describes an unmet link: whether it is on its way, or what became of its last run."""
    cdef CompiledTool other = fold.policy.gates[link.view.tool]
    need = wording.Need(other.name, link.same, other.event)
    if arguments != NULL and not link.own.all_present(arguments[0]):
        need.absent = True
        return need
    cdef Bucket* runs = linked_runs(fold, link, arguments)
    if runs == NULL:
        return need
    need.running = runs.pending > 0
    if not runs.latest:
        return need

    cdef const Run* run = &fold.timeline.runs[runs.latest - 1]
    cdef Link undoing
    cdef Bucket* undoers
    need.expired = fold.expired(run, other.valid_for)
    for undoing in other.undone_by:
        undoers = fold.matching(undoing, run)
        if undoers != NULL and (undoers.pending or fold.has_effect_after(undoers, run.started)):
            need.undone_by = (<CompiledTool>fold.policy.gates[undoing.view.tool]).name
            need.undoer_running = undoers.pending > 0
    return need
