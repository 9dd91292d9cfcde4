"""`limits`."""


cdef object check_limits(Candidate candidate, CompiledTool tool):
    """What the call would take from each count of the tool's limits."""
    cdef Claim claim
    for claim in candidate.claims:
        if claim.limit.owner == tool.name and claim.max is not None:
            if (verdict := check_claim(candidate, claim)) is not None:
                return verdict
    return None


cdef object check_claim(Candidate candidate, Claim claim):
    cdef Count count
    cdef int64_t now = candidate.fold.timeline.now, freed
    limit = claim.limit
    if claim.count is None:
        count = candidate.fold.count(limit, claim.id)
    else:
        count, now = claim.count.sums, claim.count.clock.now
    claim.used = count.used(limit.window, limit.counts, now)
    if candidate.retried >= 0 and claim.count is not None and limit.counts is not ATTEMPTS:
        claim.used = plus(claim.used, negated(share_of(count, limit, candidate)))
    wanted = plus(claim.used, claim.amount)
    if candidate.reserved:
        wanted = plus(wanted, candidate.reserved.get(claim.id, 0))
    if wanted <= claim.max:
        return None
    candidate.unmet = claim
    message = limit.written.message
    if not message:
        freed = count.when_freed(limit, plus(wanted, negated(claim.max)))
        wait = (freed - now) / 1e6 if freed else 0
        running = plus(wanted, negated(count.running)) <= claim.max
        message = wording.limit_reached(candidate.name, limit.written.name, wait, running)
    return candidate.refusal(Reason.LIMIT_REACHED, limit.rule, message)


cdef object share_of(Count count, CompiledLimit limit, Candidate candidate):
    """What the run that is tried again adds to the use of a toolset's count."""
    cdef CountEntry entry = count.entry_of(candidate.fold.timeline.run_id(candidate.retried))
    if entry is None:
        return 0
    counted = entry.outcome == PENDING or limit.counts is not RUNNING and entry.time > count.horizon
    return entry.amount if counted else 0
