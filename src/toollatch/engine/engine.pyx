"""Toolsets and their conversations, in memory. `Journal` puts a store behind it."""

cimport cython
from posix.time cimport CLOCK_REALTIME, clock_gettime, timespec

from toollatch.core.policy cimport microseconds
from toollatch.core.requests cimport toolset_name

from toollatch import bounds
from toollatch.errors import (
    FailedPrecondition,
    InvalidArgument,
    LatchError,
    NotFound,
    ResourceExhausted,
    Unavailable,
)
from toollatch.text import quoted

NEEDS_STORE = object()

cdef enum:
    PREFETCHED = 1024

cdef Py_ssize_t SWEEP = 20_000  # conversations that one `maintain` looks at


@cython.final
cdef class Toolset:
    pass


cdef class Engine:
    """Answers requests, from any number of threads."""

    def __init__(self, *, retain=None, memory_limit=None, clock=None):
        if memory_limit is None:
            memory_limit = bounds.DEFAULT_MEMORY_BYTES
        if memory_limit < 0:
            raise InvalidArgument("the memory limit is negative: give a number of bytes")
        self.lock = StateLock()
        self.toolsets = {}
        self.directory = Directory()
        self.cache = Cache(memory_limit)
        self.arguments = Arguments()
        self.clock = clock
        self.retain = 0 if retain is None else max(1, microseconds(retain))

    def register(self, toolset, rules, *, bint pinned=False):
        """Sets a toolset's rules, and gives their revision. Only `pinned` rules replace such."""
        cdef str name = toolset_name(toolset)
        cdef Policy policy = Policy(rules)
        with self.lock:
            self.check_open()
            if not pinned:
                self.check_replaceable(name)
            self.install(self.toolset(name), policy)
            self.toolset(name).pinned = pinned
        return policy.revision

    def describe(self, toolset):
        with self.lock:
            return self.known_toolset(toolset_name(toolset)).policy.rules

    cpdef object execute(self, Request request):
        answer = self.try_now(request)
        while answer is NEEDS_STORE:
            answer = self.run_round([request])[0]
            if isinstance(answer, LatchError):
                raise answer
        return answer

    def execute_all(self, requests):
        """An answer or an error for each request."""
        cdef list answers = [NEEDS_STORE] * len(requests)
        cdef list waiting = list(range(len(requests)))
        while waiting:
            for place, answer in zip(waiting, self.run_round([requests[i] for i in waiting])):
                answers[place] = answer
            waiting = [place for place in waiting if answers[place] is NEEDS_STORE]
        return answers

    def maintain(self):
        """Does a bounded share of the upkeep."""
        with self.lock:
            self.expire_some(SWEEP)

    def close(self):
        with self.lock:
            self.closed = True
            self.toolsets = {}
            self.directory = Directory()
            self.cache = Cache(self.cache.limit)

    @property
    def cached_conversations(self):
        return len(self.cache.everyone.members)

    @property
    def cached_bytes(self):
        return self.cache.used

    cdef object try_now(self, Request request):
        """The answer, or `NEEDS_STORE` if it would mean waiting for a store."""
        self.lock.acquire()
        try:
            return self.answer_from_memory(request)
        finally:
            self.lock.release()

    cdef object answer_from_memory(self, Request request):
        cdef Toolset toolset = self.known_toolset(request.toolset)
        cdef Resident resident = self.directory.find(toolset.name, request.conversation)
        if resident is None:
            if not request.creates:
                return self.apply(request, toolset.policy, toolset.blank)
            self.expire_some(2)  # faster than they are made
            if self.cache.used >= self.cache.limit:
                raise ResourceExhausted(
                    "memory is full, and forgetting a conversation could re-arm its tools: "
                    "delete finished ones, set a retention time, or raise the memory limit"
                )
            resident = self.directory.add(toolset.name, request.conversation)
        try:
            return self.apply(request, toolset.policy, resident)
        finally:
            if not resident.prepared or resident.timeline.fact_count:
                self.cache.count(resident)
                self.cache.trim_folds()
            else:
                self.evict(resident)

    cdef list run_round(self, list requests):
        """For each request an answer, an error, or `NEEDS_STORE`: send it again, in the same order."""
        cdef list answers = []
        self.prefetch(requests)
        for request in requests:
            try:
                answers.append(self.try_now(request))
            except LatchError as error:
                answers.append(error)
        return answers

    cdef int prefetch(self, list requests) except -1:
        """Fetches from main memory what these requests, or the first of many, are about to use."""
        cdef size_t[PREFETCHED] hashes
        cdef size_t count = min(len(requests), PREFETCHED), place
        cdef bint writing = False
        cdef Request request
        for place in range(count):
            request = requests[place]
            hashes[place] = hash(request.conversation)
            writing |= not request.reads_only
        self.directory.prefetch(hashes, count, writing)
        return 0

    cdef object apply(self, Request request, Policy policy, ConversationState conversation):
        if self.expired(conversation):
            conversation.erase()
        if request.lists_only and self.clock is None and conversation.lists_at_any_time():
            return request.apply(conversation, self.arguments)
        cdef int64_t now = self.now()
        try:
            if not (request.lists_only and conversation.still_lists(now)):
                conversation.prepare(policy, now)
            return request.apply(conversation, self.arguments)
        except LatchError:
            raise
        except BaseException:  # such as an interrupt: the fold may be half updated
            conversation.drop_fold()
            raise

    cdef int64_t now(self) except? -1:
        cdef timespec time
        if self.clock is not None:
            return microseconds(self.clock())
        clock_gettime(CLOCK_REALTIME, &time)
        return time.tv_sec * <int64_t>1_000_000 + time.tv_nsec // 1000

    cdef bint expired(self, ConversationState conversation) except -1:
        if not self.retain or not conversation.timeline.fact_count:
            return False
        return self.now() >= conversation.timeline.written + self.retain

    cdef int expire_some(self, Py_ssize_t count) except -1:
        cdef Resident resident
        if self.retain:
            for _ in range(min(count, 2 * len(self.cache.everyone.members))):
                if not self.cache.everyone.members:
                    break
                resident = self.cache.everyone.next()
                if self.expired(resident):
                    self.evict(resident)
        return 0

    cdef int check_open(self) except -1:
        if self.closed:
            raise Unavailable("toollatch has been closed")
        return 0

    cdef int check_replaceable(self, str name) except -1:
        cdef Toolset toolset = self.toolsets.get(name)
        if toolset is not None and toolset.pinned:
            raise FailedPrecondition(
                f"the toolset {quoted(name)} comes from a manifest file: "
                "edit that file, or register under another name"
            )
        return 0

    cdef Toolset known_toolset(self, str name):
        cdef Toolset toolset = <Toolset>self.toolsets.get(name)
        if toolset is None or toolset.policy is None:
            self.check_open()
            raise NotFound(f"there is no toolset {quoted(name)}: check its name, or register it")
        return toolset

    cdef Toolset toolset(self, str name):
        """The toolset of that name, made without rules if need be."""
        cdef Toolset toolset = self.toolsets.get(name)
        if toolset is None:
            toolset = self.toolsets[name] = Toolset()
            toolset.name = name
        return toolset

    cdef int install(self, Toolset toolset, Policy policy) except -1:
        cdef Resident resident
        if toolset.policy is not None:
            if policy is not None and policy.revision == toolset.policy.revision:
                return 0
            for resident in list(self.cache.folded.members):
                if resident.toolset is toolset.name:
                    self.cache.drop_fold(resident)
            toolset.ever_known = True
        toolset.policy = policy
        toolset.blank = ConversationState()
        return 0

    cdef int evict(self, Resident resident) except -1:
        self.cache.forget(resident)
        self.directory.remove(resident)
        return 0
