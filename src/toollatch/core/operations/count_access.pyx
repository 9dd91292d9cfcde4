"""Work on a toolset's counts that belongs to no conversation."""


@cython.final
cdef class WithCounts(Request):
    """Gives what `action` gives for each of these `SharedCount`s. Its changes are stored as one."""

    cdef tuple ids
    cdef object action

    def __cinit__(self, toolset, ids, action, bint replaces_damage=False):
        self.toolset, self.conversation = toolset_name(toolset), ""
        self.ids, self.action, self.replaces_damage = tuple(ids), action, replaces_damage
        self.policy, self.transient = Policy(Rules(()), "0"), True  # so the toolset needs no rules

    cdef object apply(self, Subject subject):
        cdef list counts = [shared_count((<Policy>self.policy).environment, id) for id in self.ids]
        if None in counts:
            raise CountsNotLoaded
        return [self.action(count) for count in counts]
