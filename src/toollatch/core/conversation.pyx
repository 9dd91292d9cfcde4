"""What each request does to one conversation: it decides, and adds facts, in one step."""

cimport cython
from libc.stdint cimport INT64_MAX, INT64_MIN

from toollatch.core.bits cimport scramble
from toollatch.core.buffer cimport prefetch
from toollatch.core.fingerprint cimport Key, hash_name, hash_text
from toollatch.core.judge cimport judge, refusal
from toollatch.core.listing cimport live_listing
from toollatch.core.projection cimport whole_key
from toollatch.core.timeline cimport (
    DIRECT,
    ENDED,
    FAILED,
    PENDING,
    RESET,
    STARTED,
    UNKNOWN,
    Mark,
    Reader,
    Replayed,
    Run,
    arguments_of,
)

import os

from msgspec.structs import replace

from toollatch.core import answers, wording
from toollatch.core.kinds import Outcome, Reason
from toollatch.errors import FailedPrecondition, InvalidArgument, NotFound
from toollatch.text import quoted

cdef enum:  # the sizes of their objects, roughly
    TIMELINE_BYTES = 104
    FOLD_BYTES = 144

cdef object Verdict = answers.Verdict
cdef object Recorded = answers.Recorded
cdef tuple OUTCOMES = (None, *Outcome)


@cython.no_gc
cdef class ConversationState:
    def __cinit__(self):
        self.timeline = Timeline.__new__(Timeline)

    cdef bint lists_at_any_time(self) noexcept:
        """Whether the last listing holds, whatever the clock says."""
        return self.listing is not None and self.listing.shared and self.listing_until == INT64_MAX

    cdef bint still_lists(self, int64_t now) noexcept:
        """Whether the last listing holds. Whoever changes the policy must `drop_fold`."""
        if self.listing is None or not self.listing.shared or now >= self.listing_until:
            return False
        self.latest = max(self.latest, now)
        return True

    cdef int prepare(self, Policy policy, int64_t now) except -1:
        """Comes before each request, except one for which `still_lists`."""
        if self.timeline.fact_count:
            now = max(now, self.latest, self.timeline.now)
        self.timeline.now = self.latest = now
        self.listing = None
        self.prepared = True
        if self.fold is None or self.fold.policy is not policy:
            self.fold = Fold.__new__(Fold, policy, self.timeline)
        return 0

    cdef LiveListing query(self, bint explain):
        if self.listing is None:
            self.listing = self.fold.list_tools()
            self.listing_until = self.fold.fresh_until
        cdef LiveListing listing = self.listing
        cdef CompiledTool gate
        if explain:
            listing = live_listing(listing.policy, listing.visible, listing.unfinished)
            listing.hidden = tuple([
                judge(self.fold, gate, NULL)
                for gate in listing.policy.gates
                if not gate.event and not self.fold.allows_name(gate.index)
            ])
        return listing

    cdef list admit(self, tuple calls, str request_id, bint dry_run, Arguments arguments):
        cdef uint64_t request = hash_text(request_id) if request_id else 0
        cdef uint32_t place, number
        self.seed(arguments)
        self.expire_leases()
        cdef Mark before = self.timeline.mark()
        try:
            return [
                self.admit_one(
                    calls[place], scramble(request + place) if request else 0, dry_run, arguments
                )
                for place in range(len(calls))
            ]
        finally:
            if dry_run:  # its runs were started only for its later calls to see
                for number in range(before.run_count, self.timeline.run_count):
                    self.end(number, FAILED)
                self.timeline.rewind(before)

    cdef object admit_one(self, Call call, uint64_t request, bint dry_run, Arguments arguments):
        cdef Fold fold = self.fold
        cdef CompiledTool gate = <CompiledTool>fold.policy.by_name.get(call.tool)
        cdef str problem = arguments.read(call.arguments)
        cdef int64_t number = self.repeated_run(request, call, arguments)
        if number >= 0:
            return Verdict(call.tool, True, self.timeline.run_id(number), replayed=True)

        if not call.tool or (not fold.policy.unlisted_allowed if gate is None else gate.event):
            verdict = refusal(fold, call.tool, Reason.UNKNOWN_TOOL, wording.unknown_tool(call.tool))
            if not call.tool:  # no run can have that name, even in shadow mode
                return replace(verdict, allowed=False)
        else:
            verdict = self.objection(gate, call, problem, arguments)
        if verdict is not None and not fold.policy.shadow:
            return verdict

        number = self.start(gate, call, arguments, 0 if dry_run else request, 0)
        run_id = "" if dry_run else self.timeline.run_id(number)
        self.must_sync |= not dry_run
        return Verdict(call.tool, True, run_id) if verdict is None else replace(verdict, run=run_id)

    cdef object objection(self, CompiledTool gate, Call call, str problem, Arguments arguments):
        """The verdict against a call of a tool that may be called, or None."""
        if problem is not None:
            message = wording.bad_arguments(call.tool, problem)
            return refusal(self.fold, call.tool, Reason.BAD_ARGUMENTS, message)
        if gate is None:
            return None
        verdict = judge(self.fold, gate, &arguments.found)
        if verdict is None and gate.needs_approval and not call.approved:
            message = wording.approval_needed(call.tool)
            return refusal(self.fold, call.tool, Reason.APPROVAL_NEEDED, message)
        return verdict

    cdef int64_t repeated_run(self, uint64_t request, Call call, Arguments arguments) except -2:
        """The number of the run that this very call made when it was first sent, or -1."""
        cdef int64_t number = self.fold.run_of_request(request)
        if number < 0:
            return -1
        cdef const Run* run = &self.timeline.runs[number]
        cdef Key then = whole_key(arguments_of(self.timeline, run))
        cdef Key now = whole_key(arguments.found)
        if <str>run.tool == call.tool and then.low == now.low and then.high == now.high:
            return number
        return -1

    cdef object record_call(self, Call call, int outcome, str request_id, Arguments arguments):
        self.seed(arguments)
        cdef str problem = arguments.read(call.arguments)
        cdef uint64_t request = 0
        if request_id:  # one id may come with several calls, and each is remembered
            request = scramble(hash_text(request_id)) + whole_key(arguments.found).low
            request = scramble(request) + hash_name(call.tool)
        cdef int64_t number = self.repeated_run(request, call, arguments)
        if number >= 0:
            self.must_sync |= self.settle(number, outcome)
            return Recorded(self.timeline.run_id(number))

        cdef CompiledTool gate = self.known_gate(call.tool)
        self.expire_leases()
        if gate is None and not self.fold.policy.unlisted_allowed:
            message = wording.unknown_tool(call.tool)
            violation = refusal(self.fold, call.tool, Reason.UNKNOWN_TOOL, message)
        else:
            violation = self.objection(gate, call, problem, arguments)
        number = self.start(gate, call, arguments, request, DIRECT)
        self.end(number, outcome)
        self.must_sync = True
        return Recorded(self.timeline.run_id(number), violation)

    cdef object record_run(self, str run_id, int outcome):
        cdef int64_t number = self.timeline.find_run(run_id)
        if number < 0:
            raise NotFound(
                f"this conversation has no run {quoted(run_id)}: use the run that Admit gave, "
                "with the same toolset and conversation"
            )
        if self.settle(number, outcome) and self.timeline.runs[number].flags & DIRECT:
            self.must_sync = True
        return Recorded(run_id)

    cdef int settle(self, uint32_t number, int outcome) except -1:
        """Gives a run its outcome. True unless it had that one already."""
        cdef const Run* run = &self.timeline.runs[number]
        if run.state not in (PENDING, UNKNOWN) and run.state != outcome:
            raise FailedPrecondition(
                f"run {self.timeline.run_id(number)} is already recorded as "
                f"{OUTCOMES[run.state].name.lower()}: only an unknown outcome can be changed"
            )
        self.expire_leases()
        if run.state == outcome:
            return False
        self.end(number, outcome)
        return True

    cdef int reset(self, tuple tools) except -1:
        """With no tools, resets them all."""
        for tool in tools:
            self.known_gate(tool)
        if self.timeline.run_count:
            for tool in tools or ("",):
                self.timeline.reset(tool)
            self.fold.was_reset()
            self.must_sync = True
        return 0

    cdef int erase(self) except -1:
        cdef Timeline old = self.timeline
        if old.fact_count:
            self.timeline = Timeline.__new__(Timeline)
            self.timeline.unsaved = old.unsaved
            if old.unsaved is not None:
                old.unsaved.clear()
            self.drop_fold()
            self.erased = self.must_sync = True
        return 0

    cdef object history(self, str page_token, uint32_t page_size):
        cdef Timeline timeline = self.timeline
        cdef int64_t first = timeline.find_run(page_token) if page_token else 0
        if first < 0:
            raise InvalidArgument("the page token is not this conversation's: start with none")
        cdef uint32_t end = min(first + page_size, timeline.run_count), number
        cdef const Run* run
        cdef list runs = []
        for number in range(first, end):
            run = &timeline.runs[number]
            runs.append(answers.Run(
                timeline.run_id(number),
                <str>run.tool,
                OUTCOMES[run.state],
                (timeline.now - run.time) / 1e6,
                timeline.was_reset(run),
            ))
        next_token = timeline.run_id(end) if end < timeline.run_count else ""
        return answers.HistoryPage(tuple(runs), next_token)

    cdef void drop_fold(self) noexcept:
        self.fold = self.listing = None

    cdef void fetch_parts(self, bint writing) noexcept:
        if writing or self.listing is None:
            prefetch(<void*>self.timeline, TIMELINE_BYTES)
            prefetch(<void*>self.fold, FOLD_BYTES)

    cdef void fetch_arrays(self) noexcept:
        self.timeline.fetch_ends()
        if self.fold is not None:
            self.fold.fetch_arrays()

    cdef CompiledTool known_gate(self, str tool):
        """The tool's gate; None for an unlisted tool, where those may run."""
        cdef CompiledTool gate = <CompiledTool>self.fold.policy.by_name.get(tool)
        if gate is None and not (tool and self.fold.policy.open):
            raise NotFound(f"the toolset has no tool {quoted(tool)}: Describe lists its tools")
        return gate

    cdef int seed(self, Arguments arguments) except -1:
        while self.timeline.epoch == 0:
            self.timeline.epoch = int.from_bytes(os.urandom(8))
        arguments.seed = self.timeline.epoch
        return 0

    cdef int expire_leases(self) except -1:
        """Runs start in order of time, so the search stops at the first with time left."""
        cdef Fold fold = self.fold
        cdef const Run* run
        cdef CompiledTool gate
        while fold.unleased < self.timeline.run_count:
            run = &self.timeline.runs[fold.unleased]
            if run.state == PENDING:
                if not fold.expired(run, fold.policy.lease):
                    break
                gate = fold.gate_of(run)
                if gate is None or gate.leased:
                    self.end(fold.unleased, UNKNOWN)
            fold.unleased += 1
        return 0

    cdef int start(
        self, CompiledTool gate, Call call, Arguments arguments, uint64_t request, int flags
    ) except -1:
        cdef str name = call.tool if gate is None else gate.name  # one string for all its runs
        cdef int number = self.timeline.start(name, arguments.found, request, flags)
        self.fold.started(gate, number)
        return number

    cdef int end(self, uint32_t number, int outcome) except -1:
        cdef bint late = self.timeline.end(number, outcome)
        return self.fold.ended(self.fold.gate_of(&self.timeline.runs[number]), number, late)

    cdef int replay(self, bytes facts) except -1:
        """Adds facts from a store."""
        cdef Reader reader = Reader(facts, len(facts))
        cdef Replayed fact
        cdef const Run* runs
        if self.timeline.fact_count == 0:
            self.latest = INT64_MIN
        while reader.left:
            self.listing = None
            fact = self.timeline.replay(&reader)
            if self.fold is None:
                continue
            runs = self.timeline.runs
            if fact.kind == STARTED:
                self.fold.started(self.fold.gate_of(&runs[fact.run]), fact.run)
            elif fact.kind == ENDED:
                self.fold.ended(self.fold.gate_of(&runs[fact.run]), fact.run, fact.late)
            elif fact.kind == RESET:
                self.fold.was_reset()
        return 0
