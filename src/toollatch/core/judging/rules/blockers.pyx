"""`blockedBy`."""


cdef object check_blockers(Candidate candidate, CompiledTool tool):
    """It names every blocker, so that the advice clears them all."""
    cdef Fold fold = candidate.fold
    cdef CompiledReference link
    cdef CompiledTool other
    cdef Bucket* runs
    if not tool.keyed and fold.allows_name(tool.index):
        return None
    cdef dict blockers = {}
    for link in tool.blocked_by:
        if candidate.call is None and not link.own.name_only:
            continue
        runs = in_force(candidate, link.view, link.own)
        if runs != NULL:
            other = fold.policy.tools[link.view.tool]
            blockers[other.name, link.message] = obstacle(
                fold,
                other,
                witness(fold, link.view, runs),
                link.same,
                other.valid_for,
                other.blocks_undone_by,
            )
            blockers[other.name, link.message].message = link.message
    if not blockers:
        return None
    message = wording.blocked(candidate.name, list(blockers.values()))
    names = tuple({name: None for name, _ in blockers})
    return candidate.refusal(Reason.BLOCKED, f"{tool.name}.blockedBy", message, names)
