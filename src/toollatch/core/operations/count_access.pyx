"""Work on a toolset's counts that belongs to no conversation."""


@cython.final
cdef class WithCounts(Request):
    """Gives what `action` gives for each of these `SharedCount`s. Its changes are stored as one."""

    cdef tuple ids
    cdef object action
    cdef CompiledLimit limit  # theirs, if the action can add to them

    def __cinit__(self, toolset, ids, action, bint replaces_damage=False, limit=None):
        self.toolset, self.conversation, self.limit = toolset_name(toolset), "", limit
        self.ids, self.action, self.replaces_damage = tuple(ids), action, replaces_damage
        self.policy, self.transient = Policy(Rules(()), "0"), True  # so the toolset needs no rules

    cdef object apply(self, Subject subject):
        cdef list counts = [shared_count((<Policy>self.policy).environment, id) for id in self.ids]
        if None in counts:
            raise CountsNotLoaded
        before = counts[0].use(limit) if (limit := self.limit) else None
        results = [self.action(count) for count in counts]
        if limit and (event := near_limit(limit, counts[0], before, limit.fixed_max)):
            (<Policy>self.policy).environment.items.append(event)
        return results
