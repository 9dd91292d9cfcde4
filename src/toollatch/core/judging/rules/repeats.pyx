"""The rules against running a tool again."""


cdef object check_run_limit(Candidate candidate, CompiledTool tool):
    """`maxRuns`, and `rerun: disabled`."""
    cdef Fold fold = candidate.fold
    if not has_bit(fold.spent, tool.index):
        return None
    cdef Bucket* runs = fold.bucket_of_all(tool.counting)
    cdef const StoredRun* last_to_go = NULL  # the run whose expiry makes room for another
    cdef uint32_t excess
    if runs.pending < tool.limit:
        excess = runs.pending + runs.has.queue.length - tool.limit
        last_to_go = fold.holder(tool.counting, runs, min(excess + 1, FURTHEST_WAIT))
        if last_to_go == NULL:
            last_to_go = fold.holder(tool.counting, runs)
    run = obstacle(fold, tool, last_to_go, (), tool.rerun_window, tool.rerun_after)
    rule = f"{tool.name}.{'rerun' if tool.once else 'maxRuns'}"
    message = wording.run_limit(candidate.name, tool.limit, run)
    return candidate.refusal(Reason.RUN_LIMIT, rule, message)


cdef object check_same_parameters(Candidate candidate, CompiledTool tool):
    """`rerun: allowedWithDifferentParameters`."""
    cdef Fold fold = candidate.fold
    cdef View view = tool.by_parameters
    if candidate.call is None:
        return None
    cdef Bucket* runs = in_force(candidate, view, view.projection)
    if runs == NULL:
        return None
    same = () if view.projection.all_but else tuple([(n, n) for n in view.projection.names])
    cdef const StoredRun* earlier = witness(fold, view, runs)
    run = obstacle(fold, tool, earlier, same, tool.rerun_window, tool.rerun_after)
    message = wording.same_parameters(candidate.name, run)
    return candidate.refusal(Reason.SAME_PARAMETERS, f"{tool.name}.rerun", message)


cdef object check_doubts(Candidate candidate, CompiledTool tool):
    """`idempotentFor`: with a new key, the provider would not know the call for a repeat."""
    cdef Bucket* runs = in_force(candidate, tool.doubts, EVERY_ARGUMENT)
    if runs != NULL:
        run = obstacle(candidate.fold, tool, witness(candidate.fold, tool.doubts, runs), (), 0, [])
        message = wording.same_parameters(candidate.name, run)
    elif candidate.retried >= 0 and has_moved(candidate):
        message = wording.same_in_another_context(candidate.name)
    else:
        return None
    return candidate.refusal(Reason.SAME_PARAMETERS, f"{tool.name}.idempotentFor", message)
