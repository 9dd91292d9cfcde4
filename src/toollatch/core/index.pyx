"""Which runs grant, count and block, found without reading the history.

`grants`, `counts` and `blocks` state the rules for one run. Buckets hold the runs that might still
pass them, and a run that no longer can is dropped when a search meets it. One that an unknown
run may have undone is parked. So a search costs the same however long the conversation is.
"""

cimport cython

from toollatch.core.bits cimport nonzero
from toollatch.core.fingerprint cimport Key
from toollatch.core.policy cimport BLOCKS, EFFECTS, GRANTS, LATEST
from toollatch.core.table cimport Node, node_at
from toollatch.core.timeline cimport DIRECT, FAILED, SUCCEEDED, UNKNOWN, arguments_of


@cython.no_gc
cdef class Index(Table):
    cdef int add_pending(self, CompiledTool gate, uint32_t number) except -1:
        """Takes in a run that has started. `gate` is None for a tool that the rules lack."""
        cdef const Run* run = &self.timeline.runs[number]
        cdef View view
        if run.request:
            self.insert(request_key(run.request)).latest = number + 1
        if gate is not None:
            for view in gate.views:
                self.insert(run_key(self.timeline, view, run)).pending += 1
        return 0

    cdef int add_outcome(self, CompiledTool gate, uint32_t number, bint late) except -1:
        """Takes in a run that has ended, or with `late` an unknown one that has been settled."""
        cdef const Run* run = &self.timeline.runs[number]
        cdef Bucket* bucket
        cdef View view
        if not run.flags & DIRECT and self.run_of_request(run.request) == number:
            self.remove(self.find(request_key(run.request)))  # only pending runs replay
        if gate is None:
            return 0

        for view in gate.views:
            bucket = self.insert(run_key(self.timeline, view, run))
            if not late:
                bucket.pending -= 1
            if view.purpose == EFFECTS:
                self.add_effect(&bucket.has.effects, number, late)
            if run.state == FAILED:
                if not (bucket.pending or bucket.latest):
                    self.remove(bucket)
                continue
            if run.state == SUCCEEDED if view.purpose in (GRANTS, LATEST) else not late:
                bucket.latest = number + 1
                if view.purpose in (EFFECTS, LATEST):
                    continue
                if self.standing(gate, view.purpose, run) != GONE:
                    self.enqueue(&bucket.has.queue, number)
        return 0

    cdef int add_effect(self, Effects* effects, uint32_t number, bint late) except -1:
        cdef const Run* runs = self.timeline.runs
        cdef Node parked
        cdef Bucket* home
        if runs[number].state == SUCCEEDED:
            effects.last_success_start = max(effects.last_success_start, runs[number].started)
            effects.last_success_end = max(effects.last_success_end, runs[number].ended)
        elif runs[number].state == UNKNOWN:
            self.push(&effects.unknown, number, 0)
        if late:
            while effects.unknown and runs[node_at(self, effects.unknown).run].state != UNKNOWN:
                self.pop(&effects.unknown)
            while effects.parked:
                parked = self.pop(&effects.parked)
                home = self.find(
                    run_key(self.timeline, self.policy.views[parked.view], &runs[parked.run])
                )
                self.enqueue(&home.has.queue, parked.run)
        return 0

    cdef int64_t run_of_request(self, uint64_t request) noexcept:
        """The number of the run that a retry of the request may get back, or -1."""
        cdef Bucket* bucket = self.find(request_key(request)) if request else NULL
        return -1 if bucket == NULL else <int64_t>bucket.latest - 1

    cdef Bucket* bucket(self, View view, Projection projection, ArgumentList arguments) noexcept:
        """The view's runs that match these arguments, or NULL."""
        return self.find(salted(view, projection.key(arguments)))

    cdef Bucket* bucket_of_all(self, View view) noexcept:
        """The one bucket of a view that looks at no arguments, or NULL."""
        return self.find(salted(view, Key(0, 0)))

    cdef Bucket* matching(self, Link link, const Run* run) noexcept:
        return self.bucket(link.view, link.own, arguments_of(self.timeline, run))

    cdef Standing standing(self, CompiledTool gate, Purpose purpose, const Run* run) except *:
        if run.state == FAILED or self.timeline.was_reset(run):
            return GONE
        if purpose == GRANTS:
            return self.grants(gate, run)
        return self.blocks(gate, run) if purpose == BLOCKS else self.counts(gate, run)

    cdef Standing grants(self, CompiledTool gate, const Run* run) noexcept:
        cdef Standing standing = HOLDS
        cdef Bucket* undoers
        cdef Link link
        if self.expired(run, gate.valid_for):
            return GONE
        for link in gate.undone_by:
            undoers = self.matching(link, run)
            if undoers == NULL:
                continue
            if undoers.has.effects.last_success_end > run.started:
                return GONE
            if self.has_effect_after(undoers, run.started):
                standing = DOUBTED
            elif undoers.pending:
                standing = max(standing, ALL_SUSPENDED if link.own.name_only else SUSPENDED)
        return standing

    cdef Standing counts(self, CompiledTool gate, const Run* run) noexcept:
        cdef Bucket* others
        cdef Link link
        for link in gate.rerun_after:
            others = self.matching(link, run)
            if others != NULL and others.has.effects.last_success_end > run.started:
                return GONE
        return GONE if self.expired(run, gate.rerun_window) else HOLDS

    cdef Standing blocks(self, CompiledTool gate, const Run* run) noexcept:
        cdef Bucket* undoers
        cdef Link link
        for link in gate.undone_by:
            undoers = self.matching(link, run)
            if undoers != NULL and undoers.has.effects.last_success_start > run.ended:
                return GONE
        return GONE if self.expired(run, gate.valid_for) else HOLDS

    cdef bint has_effect_after(self, Bucket* bucket, uint32_t place) noexcept:
        """Whether a run that has not failed ended after that place in the timeline."""
        cdef uint32_t unknown = bucket.has.effects.unknown
        if bucket.has.effects.last_success_end > place:
            return True
        return unknown != 0 and self.timeline.runs[node_at(self, unknown).run].ended > place

    cdef bint expired(self, const Run* run, int64_t duration) noexcept:
        return duration != 0 and self.timeline.now >= run.time + duration

    cdef bint superseded(self, View view, const Run* run) noexcept:
        """Whether a later run in this view grants whenever this one would."""
        cdef Bucket* alike = self.find(run_key(self.timeline, view.latest, run))
        cdef const Run* latest = &self.timeline.runs[alike.latest - 1]
        return latest.started > run.started and latest.ended > run.ended

    cdef int park(self, View view, uint32_t number) except -1:
        """Leaves a doubted run with its undoers, until one of those is settled."""
        cdef const Run* run = &self.timeline.runs[number]
        cdef Bucket* undoers
        cdef Link link
        for link in (<CompiledTool>self.policy.gates[view.tool]).undone_by:
            undoers = self.matching(link, run)
            if undoers != NULL and self.has_effect_after(undoers, run.started):
                return self.push(&undoers.has.effects.parked, number, view.number)
        return 0

    cdef const Run* holder(self, View view, Bucket* bucket, uint32_t nth=1) except? NULL:
        """The nth oldest of the bucket's ended runs that serve the view's purpose, or NULL."""
        if bucket == NULL:
            return NULL
        cdef CompiledTool gate = self.policy.gates[view.tool]
        cdef uint32_t previous = 0, node = bucket.has.queue.first
        cdef const Run* run
        cdef Standing standing
        while node:
            run = &self.timeline.runs[node_at(self, node).run]
            standing = self.standing(gate, view.purpose, run)
            if standing == ALL_SUSPENDED:
                return NULL
            if standing in (SUSPENDED, DOUBTED) and self.superseded(view, run):
                standing = GONE
            if standing == DOUBTED:
                self.park(view, run - self.timeline.runs)
            if standing in (DOUBTED, GONE):
                node = self.unlink(&bucket.has.queue, previous, node)
                continue
            if standing == HOLDS:
                nth -= 1
                if nth == 0:
                    return run
            previous, node = node, node_at(self, node).next
        return NULL


cdef inline Key run_key(Timeline timeline, View view, const Run* run) noexcept:
    return salted(view, view.projection.key(arguments_of(timeline, run)))


cdef inline Key salted(View view, Key key) noexcept:
    """Every view shares one table. Their keys are odd in the high word, and requests' are even."""
    return Key(nonzero(key.low ^ view.salt), key.high | 1)


cdef inline Key request_key(uint64_t request) noexcept:
    return Key(request, 2)
