"""Which runs grant, count and block, found without reading the history.

`grants`, `counts` and `blocks` state the rules for one run. Buckets hold the runs that might still
pass them, and a run that no longer can is dropped when a search meets it. One that an unknown
run may have undone is parked. So a search costs the same however long the conversation is.

A call is one `StoredRun`, which is filed under its tool and under each of its groups.
"""

cdef enum Standing:  # whether an ended run grants, counts or blocks
    HOLDS
    SUSPENDED  # by a pending run, which may yet fail
    ALL_SUSPENDED  # and so is every other run of its tool
    DOUBTED  # by an unknown run, which may never be settled
    GONE  # for good

cdef struct Matches:  # the buckets that the forms of one call lead to
    Bucket* each[MOST_FORMS + 1]
    int count
    bint pending  # one of them has a pending run


@cython.no_gc
cdef class RunIndex(BucketTable):
    """It shares its policy and its timeline, and names runs by number."""

    cdef Policy policy
    cdef Timeline timeline

    cdef int add_request(self, uint32_t number) except -1:
        """Format 2 named an approval by the upper half of the key, so that is filed too."""
        cdef const StoredRun* run = run_at(self.timeline, number)
        if run.request:
            self.insert(request_bucket(run.request)).has.queue.latest = number + 1
            if run.flags & APPROVED and not run.flags & (DIRECT | TAGGED):
                self.insert(request_bucket(run.request >> 32)).has.queue.latest = number + 1

    cdef void end_request(self, uint32_t number) noexcept:
        """An Admit is remembered only while its run is pending, unless it spent an approval."""
        cdef const StoredRun* run = run_at(self.timeline, number)
        if run.flags & DIRECT or run.flags & APPROVED and run.state != FAILED:
            return
        if self.run_of_request(run.request) == number:
            self.remove(self.find(request_bucket(run.request)))
        if run.flags & APPROVED and self.run_of_request(run.request >> 32) == number:
            self.remove(self.find(request_bucket(run.request >> 32)))

    cdef int64_t run_of_request(self, uint64_t request) noexcept:
        """The number of the run that the request made, or -1."""
        cdef Bucket* bucket = self.find(request_bucket(request)) if request else NULL
        return -1 if bucket == NULL else <int64_t>bucket.has.queue.latest - 1

    cdef int add_pending(self, CompiledTool tool, uint32_t number) except -1:
        cdef View view
        cdef FormKeys keys
        cdef int i
        for view in tool.views:
            run_keys(self.timeline, view, run_at(self.timeline, number), &keys)
            for i in range(keys.count):
                self.insert(keys.each[i]).pending += 1

    cdef int add_outcome(self, CompiledTool tool, uint32_t number, bint late) except -1:
        """Takes in a run that has ended, or with `late` an unknown one that has been settled."""
        cdef const StoredRun* run = run_at(self.timeline, number)
        cdef int state = self.state(tool, run), i
        cdef Bucket* bucket
        cdef View view
        cdef FormKeys keys
        if late and state == UNKNOWN:
            return 0
        for view in tool.views:
            run_keys(self.timeline, view, run, &keys)
            for i in range(keys.count):
                bucket = self.insert(keys.each[i])
                if not late:
                    bucket.pending -= 1
                if view.purpose == EFFECTS:
                    self.add_effect(tool, &bucket.has.effects, number, late)
                    if not (bucket.pending or has_effect(&bucket.has.effects)):
                        self.remove(bucket)
                elif state == FAILED:
                    if not (bucket.pending or bucket.has.queue.latest):
                        self.remove(bucket)
                elif state == SUCCEEDED if view.purpose in (GRANTS, LATEST) else not late:
                    bucket.has.queue.latest = number + 1
                    if view.purpose == LATEST:
                        continue
                    if self.standing(tool, view.purpose, run) != GONE:
                        self.enqueue(&bucket.has.queue, number)

    cdef int add_effect(
        self, CompiledTool tool, Effects* effects, uint32_t number, bint late
    ) except -1:
        cdef const StoredRun* run = run_at(self.timeline, number)
        cdef int state = self.state(tool, run)
        cdef ListNode parked
        cdef FormKeys keys
        if state == SUCCEEDED:
            effects.last_success_start = max(effects.last_success_start, run.started)
            effects.earlier_success_end = max(
                effects.earlier_success_end, min(effects.last_success_end, run.ended)
            )
            effects.last_success_end = max(effects.last_success_end, run.ended)
        elif state == UNKNOWN:
            self.push(&effects.unknown, number, 0)
        if late:
            while effects.unknown:
                run = run_at(self.timeline, node_at(self, effects.unknown).run)
                if self.state(tool, run) == UNKNOWN:
                    break
                self.pop(&effects.unknown)
            while effects.parked:
                parked = self.pop(&effects.parked)
                view = self.policy.views[parked.home >> 2]
                run_keys(self.timeline, view, run_at(self.timeline, parked.run), &keys)
                self.enqueue(&self.find(keys.each[parked.home & 3]).has.queue, parked.run)

    cdef int state(self, CompiledTool tool, const StoredRun* run) except -1:
        """As a run of that tool. A group's run can fail though its call succeeded."""
        if tool.is_group:
            return self.timeline.outcome(run - self.timeline.runs, tool.name)
        return run.state

    cdef Matches matches(
        self, View view, KeyProjection projection, ArgumentList arguments, bint complete
    ) noexcept:
        """The view's runs that match these arguments, in any form of either."""
        cdef Matches found
        cdef Bucket* bucket
        cdef FormKeys keys
        cdef int i
        found.count, found.pending = 0, False
        projection.keys(arguments, &keys, complete)
        if view.derivation is not None and projection.loose:
            keys.each[keys.count] = FILED_AS_UNKNOWN.value
            keys.count += 1
        for i in range(keys.count):
            bucket = self.find(salted(view, keys.each[i]))
            if bucket != NULL:
                found.each[found.count] = bucket
                found.count += 1
                found.pending |= bucket.pending > 0
        return found

    cdef Matches matching(self, CompiledReference link, const StoredRun* run) noexcept:
        arguments = arguments_under(self.timeline, link.derivation, run, &SOUGHT_AS_UNKNOWN)
        return self.matches(link.view, link.own, arguments, False)

    cdef Bucket* bucket_of_all(self, View view) noexcept:
        """The one bucket of a view that looks at no arguments, or NULL."""
        return self.find(salted(view, Digest(0, 0)))

    cdef Standing standing(self, CompiledTool tool, Purpose purpose, const StoredRun* run) except *:
        cdef uint32_t number = run - self.timeline.runs
        if purpose == DOUBTS and self.may_retry(number):
            return HOLDS
        if self.state(tool, run) == FAILED or self.timeline.was_reset(run, tool.name):
            return GONE
        if purpose == DOUBTS:
            return HOLDS if self.timeline.was_ever_unknown(number) else GONE
        if purpose == GRANTS:
            return self.grants(tool, run)
        return self.blocks(tool, run) if purpose == BLOCKS else self.counts(tool, run)

    cdef int64_t last_try(self, uint32_t number) except -1:
        """The last moment at which another try of the run can begin; 0 if it is not unknown."""
        cdef const StoredRun* run = run_at(self.timeline, number)
        if run.state != UNKNOWN or run.flags & COPIED or self.timeline.in_conflict(number):
            return 0
        cdef CompiledTool tool = self.policy.by_name.get(<str>run.tool)
        if tool is None:
            return 0
        captured = self.timeline.captured(number) or Captured(number)
        cdef int64_t deadline = min(captured.deadline, run.start_time + tool.idempotent_for)
        return max(0, deadline - self.policy.lease)

    cdef bint may_retry(self, uint32_t number) except -1:
        return self.policy.retries and self.timeline.now <= self.last_try(number)

    cdef Standing grants(self, CompiledTool tool, const StoredRun* run) except *:
        cdef Standing standing = HOLDS
        cdef Matches undoers
        cdef CompiledReference link
        if self.expired(run, tool.valid_for):
            return GONE
        for link in tool.grants_undone_by:
            if link.derivation is not None and link.same:
                if derived_of(self.timeline, link.derivation, run - self.timeline.runs) is None:
                    return GONE  # any of those runs may have undone it
            undoers = self.matching(link, run)
            if succeeded_since(&undoers, run, run.started):
                return GONE
            if self.unknown_since(link, &undoers, run) != NULL:
                standing = DOUBTED
            elif undoers.pending:
                standing = max(standing, ALL_SUSPENDED if link.own.name_only else SUSPENDED)
        return standing

    cdef Standing counts(self, CompiledTool tool, const StoredRun* run) noexcept:
        cdef Matches others
        cdef CompiledReference link
        for link in tool.rerun_after:
            others = self.matching(link, run)
            if succeeded_since(&others, run, self.timeline.try_started(run)):
                return GONE
        return GONE if self.expired(run, tool.rerun_window) else HOLDS

    cdef Standing blocks(self, CompiledTool tool, const StoredRun* run) noexcept:
        cdef Matches undoers
        cdef CompiledReference link
        cdef int i
        for link in tool.blocks_undone_by:
            undoers = self.matching(link, run)
            for i in range(undoers.count):
                if undoers.each[i].has.effects.last_success_start > run.ended:
                    return GONE
        return GONE if self.expired(run, tool.valid_for) else HOLDS

    cdef Bucket* unknown_since(
        self, CompiledReference link, Matches* others, const StoredRun* run
    ) except? NULL:
        """The bucket, among `others`, with another run that became unknown after `run` started."""
        cdef const StoredRun* other
        cdef uint32_t node
        cdef int i
        for i in range(others.count):
            node = others.each[i].has.effects.unknown
            while node:
                other = run_at(self.timeline, node_at(self, node).run)
                if other.ended < run.started:
                    break
                if other != run and self.state(self.policy.tools[link.view.tool], other) == UNKNOWN:
                    return others.each[i]
                node = node_at(self, node).next
        return NULL

    cdef bint expired(self, const StoredRun* run, int64_t duration) noexcept:
        return duration != 0 and self.timeline.now >= run.time + duration

    cdef bint superseded(self, View view, const StoredRun* run) noexcept:
        """Whether a later run in this view grants whenever this one would."""
        cdef FormKeys keys
        run_keys(self.timeline, view.latest, run, &keys)
        cdef uint32_t latest = self.find(keys.each[0]).has.queue.latest - 1
        return run_at(self.timeline, latest).started > run.ended

    cdef int park(self, View view, const Bucket* home, const StoredRun* run) except -1:
        """Takes a run out of the searches until the unknown run that may have undone it ends."""
        cdef uint32_t which = 0
        cdef Matches undoers
        cdef Bucket* doubt
        cdef CompiledReference link
        cdef FormKeys keys
        run_keys(self.timeline, view, run, &keys)
        while not same_key(keys.each[which], home.key):
            which += 1
        for link in (<CompiledTool>self.policy.tools[view.tool]).grants_undone_by:
            undoers = self.matching(link, run)
            doubt = self.unknown_since(link, &undoers, run)
            if doubt != NULL:
                return self.push(
                    &doubt.has.effects.parked, run - self.timeline.runs, 4 * view.number + which
                )

    cdef const StoredRun* holder(self, View view, Bucket* bucket, uint32_t nth=1) except? NULL:
        """The nth oldest of the bucket's ended runs that serve the view's purpose, or NULL."""
        if bucket == NULL:
            return NULL
        cdef CompiledTool tool = self.policy.tools[view.tool]
        cdef uint32_t previous = 0, node = bucket.has.queue.first
        cdef const StoredRun* run
        cdef Standing standing
        while node:
            run = run_at(self.timeline, node_at(self, node).run)
            standing = self.standing(tool, view.purpose, run)
            if standing == ALL_SUSPENDED:
                return NULL
            if standing in (SUSPENDED, DOUBTED) and self.superseded(view, run):
                standing = GONE
            if standing == DOUBTED:
                self.park(view, bucket, run)
            if standing in (DOUBTED, GONE):
                node = self.unlink(&bucket.has.queue, previous, node)
                continue
            if standing == HOLDS:
                nth -= 1
                if nth == 0:
                    return run
            previous, node = node, node_at(self, node).next
        return NULL


cdef void run_keys(Timeline timeline, View view, const StoredRun* run, FormKeys* keys) noexcept:
    cdef int i
    arguments = arguments_under(timeline, view.derivation, run, &FILED_AS_UNKNOWN)
    view.projection.keys(arguments, keys, False)
    if view.purpose == LATEST:  # runs are alike only if they are so in every form
        keys.each[0].low += arguments.loose
        for i in range(1, keys.count):
            keys.each[0].low = scramble(keys.each[0].low) ^ keys.each[i].low
            keys.each[0].high = scramble(keys.each[0].high) ^ keys.each[i].high
        keys.count = 1
    for i in range(keys.count):
        keys.each[i] = salted(view, keys.each[i])


cdef inline Digest salted(View view, Digest key) noexcept:
    """Every view shares one table. Their keys are odd in the high word, and requests' are even."""
    return Digest(nonzero(key.low ^ view.salt), key.high | 1)


cdef inline Digest request_bucket(uint64_t request) noexcept:
    return Digest(request, 2)


cdef inline bint succeeded_since(Matches* others, const StoredRun* run, uint32_t place) noexcept:
    """Whether `others` has a run besides `run` that succeeded, and ended after that place."""
    cdef const Effects* effects
    cdef int i
    for i in range(others.count):
        effects = &others.each[i].has.effects
        if effects.earlier_success_end > place:
            return True
        if effects.last_success_end > place and effects.last_success_end != run.ended:
            return True
    return False
