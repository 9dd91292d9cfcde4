"""Requests in, answers out, from any number of threads."""

UNANSWERED = object()

cdef enum:
    MOST_PREFETCHED = 1024

cdef int64_t COUNT_UPKEEP_EVERY = 30_000_000  # microseconds


cdef class Executor:
    """Its two kinds differ in where the state is: in memory alone, or in a store."""

    def __init__(self, Decider decider, upkeep, toolsets):
        self.decider, self.upkeep, self.toolsets = decider, upkeep, toolsets
        self.next_count_upkeep = steady_clock() + COUNT_UPKEEP_EVERY

    cpdef object execute(self, Request request):
        if not request.reads_only and (<Decider>self.decider).cache.counts:
            self.keep_up_counts()  # an embedded engine has no thread to do that
        answer = self.try_now(request)
        while answer is UNANSWERED:
            answer = self.run_round([request])[0]
            if isinstance(answer, LatchError):
                raise answer
        return answer

    def execute_all(self, requests):
        """An answer or an error for each request."""
        cdef list answers = [UNANSWERED] * len(requests)
        cdef list waiting = list(range(len(requests)))
        while waiting:
            for place, answer in zip(waiting, self.run_round([requests[i] for i in waiting])):
                answers[place] = answer
            waiting = [place for place in waiting if answers[place] is UNANSWERED]
        return answers

    def scan(self, scan):
        """As `Store.scan`, but for the registry, which is stored among the counts."""
        with self.decider.storage as storage:
            heads, token = storage.store.scan(scan)
        return [head for head in heads if (scan.kind, head.id) != (Kind.COUNT, LIMITS_ID)], token

    def keep_up_counts(self):
        if steady_clock() >= self.next_count_upkeep:
            self.next_count_upkeep = steady_clock() + COUNT_UPKEEP_EVERY
            self.upkeep.remove_empty_counts(self)

    cdef object try_now(self, Request request):
        """The answer, or `UNANSWERED` if it would mean waiting for a store."""
        raise NotImplementedError

    cdef list run_round(self, list requests):
        """For each request an answer, an error, or `UNANSWERED`: send those again, in order."""
        raise NotImplementedError

    cdef bint may_take_long(self) noexcept:
        """Whether a single request may be slow, which it may if some rules have expressions."""
        return (<Decider>self.decider).cache.reads_values

    cdef int prefetch(self, list requests) except -1:
        """Fetches from main memory what these requests, or the first of many, are about to use."""
        cdef size_t[MOST_PREFETCHED] hashes
        cdef size_t count = min(len(requests), MOST_PREFETCHED), place
        for place in range(count):
            hashes[place] = hash((<Request>requests[place]).conversation)
        self.prefetch_ids(hashes, count)

    cdef void prefetch_ids(self, const size_t* hashes, size_t count) noexcept:
        (<Decider>self.decider).cache.directory.prefetch(hashes, count)
