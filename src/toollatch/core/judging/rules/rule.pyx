"""What every kind of rule has in common."""


cdef class Rule:
    """One kind of rule, of one tool or group. Its kind's `is_on(tool)` says which have it."""

    cdef CompiledTool owner

    def __init__(self, CompiledTool owner):
        self.owner = owner

    cdef object check(self, Candidate candidate):
        """A refusal that says what to do, or None. It changes nothing."""
        raise NotImplementedError


cdef object not_judged(Candidate candidate, str rule, object error):
    """The author's message is for a condition that is false, so it is not given here."""
    if isinstance(error, KeptInDoubt):
        message = wording.in_doubt(candidate.name, error.name, error.tool, error.pending)
        return candidate.refusal(Reason.CONDITION_FAILED, rule, message)
    message = wording.not_judged(candidate.name)
    return candidate.refusal(Reason.CONDITION_FAILED, rule, message, (), str(error))
