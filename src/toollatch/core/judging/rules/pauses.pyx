"""What an operator has paused."""


cdef object check_pause(Candidate candidate):
    """It refuses in shadow mode too. A group whose `when` gave an error may be the call's."""
    cdef Policy policy = candidate.fold.policy
    if not policy.paused or candidate.own is not None and candidate.own.event:
        return None
    twins = candidate.twins or NO_ENTRIES
    unsure = [group for group in twins if (<Candidate>twins[group]).fault is not None]
    paused = policy.pause_of(candidate.name, (*candidate.tools, *candidate.unsure, *unsure))
    if paused is None:
        return None
    message = wording.paused(candidate.name)
    return replace(candidate.refusal(Reason.PAUSED, f"{paused}.paused", message), allowed=False)
