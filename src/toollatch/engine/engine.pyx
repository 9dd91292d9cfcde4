"""Toolsets and their conversations, in memory. `Journal` puts a store behind it."""

cimport cython
from libc.stdint cimport INT64_MAX, UINT32_MAX
from posix.time cimport clock_gettime, timespec

from toollatch.core.compiled.policy cimport microseconds
from toollatch.core.history.clock cimport tick
from toollatch.core.requests cimport toolset_name
from toollatch.engine.counts cimport CachedCount
from toollatch.engine.scanning cimport scan_memory

import logging
import threading
import time
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from toollatch import bounds
from toollatch.core.counts.count import CountsNotLoaded
from toollatch.core.operations.forking import Copy
from toollatch.core.operations.inspection import Inspect
from toollatch.core.requests import Delete
from toollatch.engine.count_upkeep import remove_empty_counts
from toollatch.engine.deletion_log import DeletionLog
from toollatch.engine.registering import Source, set_rules
from toollatch.engine.registry import Registry
from toollatch.engine.rule_changes import Declared, declared_in
from toollatch.errors import FailedPrecondition, InvalidArgument, LatchError, NotFound, Unavailable
from toollatch.text import quoted


cdef extern from *:
    """
    #ifdef CLOCK_BOOTTIME
    #define STEADY_CLOCK CLOCK_BOOTTIME
    #else
    #define STEADY_CLOCK CLOCK_MONOTONIC
    #endif
    """
    int STEADY_CLOCK

NEEDS_STORE = object()

log = logging.getLogger("toollatch")

cdef enum:
    PREFETCHED = 1024

cdef Py_ssize_t SWEEP = 20_000  # conversations that one `maintain` looks at
cdef int64_t COUNT_UPKEEP_EVERY = 30_000_000  # microseconds
cdef int64_t LONGEST_TURN = 20_000


cdef int64_t steady_clock() noexcept:
    """Microseconds. It runs on while the machine sleeps, and nobody can set it."""
    cdef timespec now
    clock_gettime(STEADY_CLOCK, &now)
    return now.tv_sec * <int64_t>1_000_000 + now.tv_nsec // 1000


@cython.final
cdef class Toolset:
    """One name's rules, as they are now."""

    def __init__(self, str name):
        self.name, self.registry = name, Registry.empty()
        self.declared, self.bindings = Declared(), []

    cdef object with_ids(self, declared):
        """While their declarations stay the same, limits keep their ids if they can."""
        if declared != self.declared:
            return declared
        limits = [replace(limit, id=now.id) for limit, now in zip(declared.limits, self.bindings)]
        return declared._replace(limits=tuple(limits))


cdef class Engine:
    """Answers requests, from any number of threads. It owns all state, under `lock`."""

    def __init__(self, *, retain=None, memory_limit=None, clock=None):
        if memory_limit is None:
            memory_limit = bounds.DEFAULT_MEMORY_BYTES
        if memory_limit < 0:
            raise InvalidArgument("the memory limit is negative: give a number of bytes")
        self.lock = StateLock()
        self.toolsets = {}
        self.directory = Directory()
        self.cache = Cache(memory_limit)
        self.counts = CountCache(self.cache.room)
        self.deletions = DeletionLog()
        self.later_pages = {}
        self.registering = threading.Lock()
        self.arguments = Arguments()
        self.clock = clock
        self.booted = time.time_ns() // 1000 - steady_clock()
        self.next_count_upkeep = steady_clock() + COUNT_UPKEEP_EVERY
        self.retain = 0 if retain is None else max(1, microseconds(retain))

    def register(self, toolset, rules, *, bint pinned=False, bint own=False, on_warning=None):
        """Sets a toolset's rules, and gives their revision.

        `own` rules are stored, but stay in force here whatever others register. `pinned` ones are
        a file's: they are not stored, and only pinned ones replace them.
        """
        cdef str name = toolset_name(toolset)
        cdef Policy policy = Policy(rules)
        declared = declared_in(rules, policy.limits)
        source = Source.FILE if pinned else Source.OWN if own else Source.REGISTERED
        with self.registering:
            with self.lock:
                self.check_open()
                if not pinned:
                    self.check_replaceable(name)
                old = <Toolset>self.toolsets.get(name)
                # Then a file reloads even while the store is down.
                if pinned and old is not None and old.pinned and declared == old.declared:
                    if not any([binding.stopped for binding in old.bindings]):
                        self.install(old, policy)
                        return policy.revision
            set_rules(self, name, policy, declared, source)
            with self.lock:
                bindings = self.toolset(name).bindings
        for binding in bindings if on_warning else ():
            if binding.warning:
                on_warning(binding.warning)
        return policy.revision

    def describe(self, toolset):
        with self.lock:
            return self.known_toolset(toolset_name(toolset)).policy.rules

    def limits(self, toolset):
        self.describe(toolset)  # which takes the rules from a store, if need be
        with self.lock:
            return list(self.known_toolset(toolset_name(toolset)).policy.limits)

    def toolset_names(self):
        with self.lock:
            return sorted([n for n, t in self.toolsets.items() if (<Toolset>t).policy is not None])

    cpdef object execute(self, Request request):
        if not request.reads_only and self.counts.by_id:
            self.keep_up_counts()  # an embedded engine has no thread to call `maintain`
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

    def fork(self, toolset, conversation, new_conversation):
        self.execute(self.execute(Copy(toolset, conversation, new_conversation)))

    def scan(self, scan):
        """As `Store.scan`."""
        residents = self.cache.everyone.members
        return scan_memory(self.lock, residents, self.counts, self.later_pages, scan)

    def with_counts(self, str toolset, ids, action, bint empty_if_damaged=False):
        """What `action` gives for each of these toolset counts. Its changes are stored as one."""
        with self.lock:
            self.counts.reading = self.now()
            try:
                return [action(self.counts.find(toolset, id)) for id in ids]
            finally:
                self.counts.release()

    def whole_records(self, str toolset, ids, Policy policy):
        """Of these conversations. A store's may have no rules in force, and are read by these."""
        return [self.execute(Inspect(toolset, id, 0, UINT32_MAX)) for id in ids]

    def deleted_at(self, toolset, conversation):
        """When it was last deleted, if that was in the last 30 days."""
        with self.lock:
            return self.deletions.find(toolset_name(toolset), conversation, self.now())

    def read_registry(self, str name):
        """Its position, what is stored there, and what this engine last knew of it."""
        with self.lock:
            return None, self.toolset(name).registry, self.toolset(name).registry

    def put_in_force(self, str name, position, registry, bint changed, Policy policy, source):
        """Takes on a registry and, in the same step, any policy. False if it lost a race."""
        cdef Toolset toolset
        with self.lock:
            toolset = self.toolset(name)
            toolset.registry, toolset.registry_position = registry, position
            if policy is None:
                self.rebind(toolset)
            else:
                toolset.own |= source is not Source.REGISTERED
                toolset.pinned = source is Source.FILE
                self.install(toolset, policy)
        return True

    def time(self):
        """Microseconds since 1970."""
        return self.now()

    def maintain(self):
        """Does a bounded share of the upkeep."""
        with self.lock:
            self.expire_some(SWEEP)
            self.deletions.expire(self.now())
        self.keep_up_counts()

    def close(self):
        with self.lock:
            self.closed = True
            self.toolsets = {}
            self.directory = Directory()
            self.cache = Cache(self.cache.room.limit)
            self.counts = CountCache(self.cache.room)
            self.deletions = DeletionLog()

    @property
    def cached_conversations(self):
        return len(self.cache.everyone.members)

    @property
    def cached_bytes(self):
        return self.cache.room.used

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
        if request.creates and self.cache.room.used >= self.cache.room.limit:
            self.make_room()
            resident = self.directory.find(toolset.name, request.conversation)
        if resident is None and request.creates:
            self.expire_some(2)  # faster than they are made
            self.cache.room.check()
            resident = self.directory.add(toolset.name, request.conversation)
        try:
            if resident is None:
                return self.apply(request, toolset.policy, toolset.blank)
            return self.apply(request, toolset.policy, resident)
        finally:
            if self.counts.busy:
                self.counts.release()
            if resident is None:
                pass
            elif resident.prepared and not resident.timeline.fact_count:
                self.evict(resident)
                if resident.erased and type(request) is Delete:
                    self.deletions.add(toolset.name, request.conversation, self.now())
                    self.later_pages.clear()  # which may hold its id
            else:
                self.cache.count(resident)
                self.cache.trim_folds()

    cdef list run_round(self, list requests):
        """For each request an answer, an error, or `NEEDS_STORE`: send it again, in order."""
        cdef list answers = []
        cdef int64_t turn_ends = self.turn_ends()
        self.prefetch(requests)
        for request in requests:
            if turn_ends and answers and steady_clock() > turn_ends:
                return answers + [NEEDS_STORE] * (len(requests) - len(answers))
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
        cdef bint listed = request.lists_only and conversation.lists_for(request.context)
        if listed and conversation.listing_until == INT64_MAX and self.clock is None:
            return request.apply(conversation, self.arguments)
        cdef int64_t now = self.now()
        try:
            if not (listed and conversation.still_lists(now)):
                conversation.prepare(policy, now)
            self.counts.reading = now
            return request.apply(conversation, self.arguments)
        except (LatchError, CountsNotLoaded):
            raise
        except BaseException:  # such as an interrupt: the fold may be half updated
            conversation.drop_fold()
            raise

    cdef int64_t now(self) except? -1:
        """The system's clock is read once, at the start, so no jump of it frees anything."""
        if self.clock is not None:
            return microseconds(self.clock())
        return self.round_time or self.booted + steady_clock()

    cdef int64_t turn_ends(self) noexcept:
        """When a round that begins now leaves its other requests to the next; 0 for never."""
        return steady_clock() + LONGEST_TURN if self.reads_values else 0

    cdef bint expired(self, ConversationState conversation) except -1:
        if not self.retain or not conversation.timeline.fact_count:
            return False
        cdef int64_t written = conversation.timeline.written - conversation.timeline.stamp.offset
        return self.now() >= written + self.retain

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

    cdef int make_room(self) except -1:
        """Drops the counts that are empty."""
        cdef CachedCount count
        cdef Policy policy
        if self.now() >= self.next_count_purge:
            self.next_count_purge = self.now() + 1_000_000
            for count in list(self.counts.by_id.values()):
                policy = (<Toolset>self.toolsets[count.toolset]).policy
                limit = policy.limit_of(count.id)
                if limit is not None and not count.used(limit, tick(&count.clock, self.now())):
                    self.counts.evict(count)
        return 0

    cdef int keep_up_counts(self) except -1:
        cdef Toolset toolset
        if steady_clock() < self.next_count_upkeep:
            return 0
        self.next_count_upkeep = steady_clock() + COUNT_UPKEEP_EVERY
        for toolset in list(self.toolsets.values()):
            if (policy := toolset.policy) is not None and toolset.policy.shares_counts:
                token, toolset.upkeep_token = toolset.upkeep_token or "", ""
                with suppress(LatchError):  # the request in hand will meet it too, if it matters
                    token = remove_empty_counts(self, toolset.name, policy.limits, token)
                    toolset.upkeep_token = token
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
            toolset = self.toolsets[name] = Toolset(name)
        return toolset

    cdef int install(self, Toolset toolset, Policy policy) except -1:
        """Binds the policy's limits by the toolset's registry, which must know them."""
        cdef Resident resident
        declared = Declared() if policy is None else declared_in(policy.rules, policy.limits)
        cdef list bindings = toolset.registry.bind(toolset.with_ids(declared).limits)
        if toolset.policy is not None:
            if policy is not None and policy.revision == toolset.policy.revision:
                if bindings == toolset.bindings:
                    return 0
            for resident in list(self.cache.folded.members):
                if resident.toolset is toolset.name:
                    self.cache.drop_fold(resident)
            toolset.ever_known = True
        for binding in bindings:
            if binding.warning and binding not in toolset.bindings:
                log.warning("In toolset %r, %s", toolset.name, binding.warning)
        if policy is not None:
            for limit, binding in zip(policy.limits, bindings):
                limit.id, limit.seed = binding.id, int(binding.id, 16)
                limit.inherits_runs = binding.inherits_runs
                if binding.stopped and not policy.shadow:
                    # Registered rules are about to be replaced, as frozen counts are.
                    for_good = toolset.own and binding.id in toolset.registry.replaced
                    error = FailedPrecondition if for_good else Unavailable
                    limit.stopped = partial(error, binding.stopped)
            self.reads_values |= policy.reads_values
            policy.toolset, policy.counts = toolset.name, self.counts
            policy.limits_by_id = {limit.id: limit for limit in policy.limits}
        toolset.policy, toolset.declared, toolset.bindings = policy, declared, bindings
        toolset.blank = ConversationState()
        return 0

    cdef int rebind(self, Toolset toolset) except -1:
        """After a change of its registry. A policy never changes, so it may need a new one."""
        bindings = toolset.registry.bind(toolset.with_ids(toolset.declared).limits)
        if bindings not in (None, toolset.bindings):
            self.install(toolset, Policy(toolset.policy.rules, toolset.policy.revision))
        return 0

    cdef int evict(self, Resident resident) except -1:
        self.cache.forget(resident)
        self.directory.remove(resident)
        return 0
