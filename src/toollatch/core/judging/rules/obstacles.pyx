"""The earlier runs that stand in a call's way, and how they are described to the model."""


cdef Bucket* in_force(Candidate candidate, View view, KeyProjection own) except? NULL:
    """A bucket of matching runs in which one is pending, or still counts or blocks; or NULL."""
    cdef Matches runs = candidate.fold.matches(view, own, candidate.found, False)
    cdef int i
    for i in range(runs.count):
        if runs.each[i].pending or candidate.fold.holder(view, runs.each[i]) != NULL:
            return runs.each[i]
    return NULL


cdef const StoredRun* witness(Fold fold, View view, Bucket* runs) except? NULL:
    """Of runs in force, the one that lasts longest: an ended one, or NULL for a pending one."""
    cdef CompiledTool tool = fold.policy.tools[view.tool]
    cdef const StoredRun* oldest = fold.holder(view, runs)
    cdef bint expires = (tool.valid_for if view.purpose == BLOCKS else tool.rerun_window) != 0
    if oldest == NULL or runs.pending and expires:
        return NULL
    cdef const StoredRun* latest = run_at(fold.timeline, runs.has.queue.latest - 1)
    return latest if fold.standing(tool, view.purpose, latest) == HOLDS else oldest


cdef object obstacle(
    Fold fold, CompiledTool tool, const StoredRun* run, tuple same, int64_t lasts, list cleared_by
):
    """Describes an ended run of the tool, or for NULL a pending one."""
    cdef int state = PENDING if run == NULL else fold.state(tool, run)
    cdef double wait = 0
    if run != NULL and lasts:
        wait = (run.time + lasts - fold.timeline.now) / 1e6
    return wording.Obstacle(tool.name, state, same, wait, [name_of(fold, by) for by in cleared_by])


cdef inline str name_of(Fold fold, CompiledReference link):
    return (<CompiledTool>fold.policy.tools[link.view.tool]).name
