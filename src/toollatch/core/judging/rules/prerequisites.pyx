"""`prerequisites`."""


cdef object check_prerequisites(Candidate candidate, CompiledTool tool):
    """It names every one that is unmet, and says whether to wait for it or to call it."""
    cdef list unmet = []
    cdef list any_of
    cdef CompiledReference link
    for any_of in tool.prerequisites:
        for link in any_of:
            if is_met(candidate, link):
                break
        else:
            unmet.append([need_of(candidate, link) for link in any_of])
    if not unmet:
        return None
    tools = tuple({need.tool: None for needs in unmet for need in needs})
    reason, words = Reason.PREREQUISITES_MISSING, wording.prerequisites_missing
    if all([any([need.running for need in needs]) for needs in unmet]):
        reason, words = Reason.PREREQUISITES_RUNNING, wording.prerequisites_running
    message = words(candidate.name, unmet)
    return candidate.refusal(reason, f"{tool.name}.prerequisites", message, tools)


cdef bint is_met(Candidate candidate, CompiledReference link) except -1:
    if candidate.call is None or link.own.name_only:
        return has_bit(candidate.fold.granting, link.view.tool)
    cdef Matches runs = candidate.fold.matches(link.view, link.own, candidate.found, True)
    cdef int i
    for i in range(runs.count):
        if candidate.fold.holder(link.view, runs.each[i]) != NULL:
            return True
    return False


cdef object need_of(Candidate candidate, CompiledReference link):
    """Describes an unmet link: whether it is on its way, or what became of its last run."""
    cdef Fold fold = candidate.fold
    cdef CompiledTool other = fold.policy.tools[link.view.tool]
    cdef Matches runs, undoers
    cdef FormKeys keys
    need = wording.Need(other.name, link.same, other.event, other.rules.covers, other.rules.data)
    need.message = link.message
    if candidate.call is None:
        runs = fold.matches(other.granting, NAME_ONLY, candidate.found, False)
    else:
        runs = fold.matches(link.view, link.own, candidate.found, True)
        link.own.keys(candidate.found, &keys, True)
        need.absent = keys.count == 0
    need.running = runs.pending
    if not runs.count or not runs.each[0].has.queue.latest:
        return need

    cdef const StoredRun* run = run_at(fold.timeline, runs.each[0].has.queue.latest - 1)
    cdef CompiledReference undoing
    need.expired = fold.expired(run, other.valid_for)
    for undoing in other.grants_undone_by:
        undoers = fold.matching(undoing, run)
        if (
            undoers.pending
            or succeeded_since(&undoers, run, run.started)
            or fold.unknown_since(undoing, &undoers, run) != NULL
        ):
            need.undone_by, need.undoer_running = name_of(fold, undoing), undoers.pending
    return need
