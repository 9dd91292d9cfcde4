"""With a store, memory is only a cache, and whatever may need the store goes in rounds."""


@cython.final
cdef class StoreExecutor(Executor):
    cdef int64_t started, next_sweep

    def __init__(self, Decider decider, upkeep, toolsets):
        Executor.__init__(self, decider, upkeep, toolsets)
        decider.counts.storage = decider.storage
        if not decider.storage.shared and decider.time.clock is None:
            self.started = decider.time.now()

    cdef object try_now(self, Request request):
        """Only a read, of a conversation that nobody else can have changed, needs no round."""
        cdef Decider decider = <Decider>self.decider
        if not request.reads_only or request.policy is not None or decider.storage.may_be_behind():
            return UNANSWERED
        decider.cache.lock.acquire()
        try:
            return read_from_cache(decider, request)
        finally:
            decider.cache.lock.release()

    cdef list run_round(self, list requests):
        cdef Decider decider = <Decider>self.decider
        with decider.storage:
            self.prefetch(requests)
            answers = Round(decider, self.toolsets, self.started, requests).run()
            if decider.time.now() >= self.next_sweep:
                with suppress(LatchError):  # it has been counted, and these answers are good
                    self.upkeep.sweep()
                self.next_sweep = self.upkeep.next_sweep
        return answers


cdef inline object read_from_cache(Decider decider, Request request):
    cdef RulesInForce rules = <RulesInForce>decider.toolsets.get(request.toolset)
    if rules is None or rules.policy is None:
        return UNANSWERED
    conversation = decider.cache.directory.find(CONVERSATION, rules.name, request.conversation)
    if conversation is None or conversation.held or decider.has_expired(conversation):
        return UNANSWERED
    try:
        return decider.decide(request, rules, conversation)
    finally:
        decider.cache.note_use(conversation)
