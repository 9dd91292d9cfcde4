"""Has the core answer one request, by the rules in force and at the engine's time."""

cdef int64_t LONGEST_TURN = 20_000  # microseconds


cdef class RulesInForce:
    """What a request needs of its toolset."""

    cdef readonly str name
    cdef readonly object policy  # None until a store has been asked for it
    cdef Subject blank  # answers for every conversation that does not exist
    cdef public bint needs_following  # a round must ask the store about it, even on SQLite

    def __init__(self, str name, policy=None):
        self.name = name
        self.set_policy(policy)

    def set_policy(self, policy):
        self.policy, self.blank = policy, new_subject(CONVERSATION, self.name, "")


@cython.final
@cython.no_gc_clear
cdef class Decider:
    """It owns the parts that every request uses. The cache's lock guards it."""

    cdef readonly Cache cache
    cdef readonly Storage storage
    cdef readonly TimeSource time
    cdef readonly dict toolsets  # name -> `RulesInForce`
    cdef readonly int64_t retain  # microseconds; 0 for ever
    cdef CountSource counts

    def __init__(self, store, size_t memory_limit, int64_t retain, clock):
        self.cache, self.time = Cache(memory_limit), TimeSource(clock)
        self.storage = Storage(store, self.time, self.cache.lock)
        self.toolsets, self.retain, self.counts = {}, retain, CountSource(self.cache)

    def __dealloc__(self):
        # Subjects lead to `counts` through their policy, and the collector does not see subjects.
        if self.counts is not None:
            self.counts.cache = None

    cdef RulesInForce rules_for(self, Request request):
        if request.policy is not None:
            return RulesInForce(request.toolset, request.policy)
        return self.rules_of(request.toolset)

    cpdef RulesInForce rules_of(self, str toolset):
        cdef RulesInForce rules = <RulesInForce>self.toolsets.get(toolset)
        if rules is None or rules.policy is None:
            self.storage.check_open()
            raise NotFound(f"there is no toolset {quoted(toolset)}: check its name, or register it")
        return rules

    cdef object decide(self, Request request, RulesInForce rules, Subject conversation):
        if self.has_expired(conversation):
            conversation.erase()
        if request.lists_only and self.time.clock is None:
            if lists_for_good(conversation, request.context, rules.policy):
                return request.apply(conversation)
        return answer(conversation, request, rules.policy, self.environment_for(request))

    cdef CountSource environment_for(self, Request request):
        cdef CountSource counts = self.counts
        counts.toolset, counts.reading = request.toolset, self.time.now()
        counts.replaces_damage = request.replaces_damage
        return counts

    cdef bint has_expired(self, Subject conversation) except -1:
        if not self.retain or conversation.is_empty():
            return False
        return self.time.now() >= conversation.written() + self.retain

    cdef int64_t turn_ends(self) noexcept:
        """When work that begins now must leave its other requests for later."""
        return steady_clock() + LONGEST_TURN if self.cache.reads_values else INT64_MAX


cdef inline bint turn_is_over(int64_t turn_ends) noexcept:
    return turn_ends != INT64_MAX and steady_clock() > turn_ends
