"""The rules that look at earlier runs. Each gives a refusal that says what to do, or None."""

from libc.stdint cimport int64_t, uint32_t

from toollatch.core.arguments.projection cimport Keys, Projection
from toollatch.core.compiled.policy cimport BLOCKS, Link, View
from toollatch.core.folding.fold cimport Fold
from toollatch.core.folding.index cimport HOLDS, Matches, succeeded_since
from toollatch.core.folding.table cimport Bucket
from toollatch.core.history.facts cimport PENDING
from toollatch.core.history.timeline cimport Run, run_at
from toollatch.core.native.bits cimport has_bit

from toollatch.core import wording
from toollatch.core.kinds import Reason

cdef uint32_t FURTHEST_WAIT = 64  # runs to look through for how long to wait


cdef object judge_run_limit(Attempt attempt, CompiledTool tool):
    cdef Fold fold = attempt.fold
    if not has_bit(fold.spent, tool.index):
        return None
    cdef Bucket* runs = fold.bucket_of_all(tool.counting)
    cdef const Run* last_to_go = NULL  # the run whose expiry makes room for another
    cdef uint32_t excess
    if runs.pending < tool.limit:
        excess = runs.pending + runs.has.queue.length - tool.limit
        last_to_go = fold.holder(tool.counting, runs, min(excess + 1, FURTHEST_WAIT))
        if last_to_go == NULL:
            last_to_go = fold.holder(tool.counting, runs)
    run = obstacle(fold, tool, last_to_go, (), tool.rerun_window, tool.rerun_after)
    rule = f"{tool.name}.{'rerun' if tool.once else 'maxRuns'}"
    return attempt.refusal(Reason.RUN_LIMIT, rule, wording.run_limit(attempt.name, tool.limit, run))


cdef object judge_parameters(Attempt attempt, CompiledTool tool):
    cdef Fold fold = attempt.fold
    cdef View view = tool.by_parameters
    if view is None or attempt.call is None:
        return None
    cdef Bucket* runs = in_force(attempt, view, view.projection)
    if runs == NULL:
        return None
    same = () if view.projection.all_but else tuple([(n, n) for n in view.projection.names])
    run = obstacle(fold, tool, witness(fold, view, runs), same, tool.rerun_window, tool.rerun_after)
    message = wording.same_parameters(attempt.name, run)
    return attempt.refusal(Reason.SAME_PARAMETERS, f"{tool.name}.rerun", message)


cdef object judge_blockers(Attempt attempt, CompiledTool tool):
    cdef Fold fold = attempt.fold
    cdef dict blockers = None
    cdef Link link
    cdef CompiledTool other
    cdef Bucket* runs
    for link in tool.blocked_by:
        if attempt.call is None and not link.own.name_only:
            continue
        runs = in_force(attempt, link.view, link.own)
        if runs != NULL:
            other = fold.policy.tools[link.view.tool]
            blockers = blockers or {}
            blockers[other.name] = obstacle(
                fold,
                other,
                witness(fold, link.view, runs),
                link.same,
                other.valid_for,
                other.blocks_undone_by,
            )
    if blockers is None:
        return None
    message = wording.blocked(attempt.name, list(blockers.values()))
    return attempt.refusal(Reason.BLOCKED, f"{tool.name}.blockedBy", message, tuple(blockers))


cdef object judge_prerequisites(Attempt attempt, CompiledTool tool):
    cdef list unmet = None
    cdef list any_of
    cdef Link link
    for any_of in tool.prerequisites:
        for link in any_of:
            if is_met(attempt, link):
                break
        else:
            unmet = unmet or []
            unmet.append([need_of(attempt, link) for link in any_of])
    if unmet is None:
        return None
    tools = tuple({need.tool: None for needs in unmet for need in needs})
    reason, words = Reason.PREREQUISITES_MISSING, wording.prerequisites_missing
    if all([any([need.running for need in needs]) for needs in unmet]):
        reason, words = Reason.PREREQUISITES_RUNNING, wording.prerequisites_running
    return attempt.refusal(reason, f"{tool.name}.prerequisites", words(attempt.name, unmet), tools)


cdef bint is_met(Attempt attempt, Link link) except -1:
    if attempt.call is None or link.own.name_only:
        return has_bit(attempt.fold.granting, link.view.tool)
    cdef Matches runs = attempt.fold.matches(link.view, link.own, attempt.found, True)
    cdef int i
    for i in range(runs.count):
        if attempt.fold.holder(link.view, runs.each[i]) != NULL:
            return True
    return False


cdef Bucket* in_force(Attempt attempt, View view, Projection own) except? NULL:
    """Matching runs of which one counts, or blocks, as a pending one always does; or NULL."""
    cdef Matches runs = attempt.fold.matches(view, own, attempt.found, False)
    cdef int i
    for i in range(runs.count):
        if runs.each[i].pending or attempt.fold.holder(view, runs.each[i]) != NULL:
            return runs.each[i]
    return NULL


cdef const Run* witness(Fold fold, View view, Bucket* runs) except? NULL:
    """Of runs in force, the one that lasts longest: an ended one, or NULL for a pending one."""
    cdef CompiledTool tool = fold.policy.tools[view.tool]
    cdef const Run* oldest = fold.holder(view, runs)
    cdef bint expires = (tool.valid_for if view.purpose == BLOCKS else tool.rerun_window) != 0
    if oldest == NULL or runs.pending and expires:
        return NULL
    cdef const Run* latest = run_at(fold.timeline, runs.has.queue.latest - 1)
    return latest if fold.standing(tool, view.purpose, latest) == HOLDS else oldest


cdef object obstacle(
    Fold fold, CompiledTool tool, const Run* run, tuple same, int64_t duration, list cleared_by
):
    """Describes an ended run of the tool, or for NULL a pending one."""
    cdef int state = PENDING if run == NULL else fold.state(tool, run)
    cdef double wait = 0
    if run != NULL and duration:
        wait = (run.time + duration - fold.timeline.now) / 1e6
    return wording.Obstacle(tool.name, state, same, wait, [name_of(fold, by) for by in cleared_by])


cdef object need_of(Attempt attempt, Link link):
    """Describes an unmet link: whether it is on its way, or what became of its last run."""
    cdef Fold fold = attempt.fold
    cdef CompiledTool other = fold.policy.tools[link.view.tool]
    cdef Matches runs, undoers
    cdef Keys keys
    need = wording.Need(other.name, link.same, other.event, other.rules.covers, other.rules.data)
    if attempt.call is None:
        runs = fold.matches(link.any_run, link.any_run.projection, attempt.found, False)
    else:
        runs = fold.matches(link.view, link.own, attempt.found, True)
        link.own.keys(attempt.found, &keys, True)
        need.absent = keys.count == 0
    need.running = runs.pending
    if not runs.count or not runs.each[0].has.queue.latest:
        return need

    cdef const Run* run = run_at(fold.timeline, runs.each[0].has.queue.latest - 1)
    cdef Link undoing
    need.expired = fold.expired(run, other.valid_for)
    for undoing in other.grants_undone_by:
        undoers = fold.matching(undoing, run)
        if (
            undoers.pending
            or succeeded_since(&undoers, run)
            or fold.unknown_since(undoing, &undoers, run) != NULL
        ):
            need.undone_by, need.undoer_running = name_of(fold, undoing), undoers.pending
    return need


cdef inline str name_of(Fold fold, Link link):
    return (<CompiledTool>fold.policy.tools[link.view.tool]).name
