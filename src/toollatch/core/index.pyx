"""Which runs grant, count and block, found without reading the history.

`grants`, `counts` and `blocks` state the rules for one run. Buckets hold the runs that might still
pass them, and a run that no longer can is dropped when a search meets it. So each run is passed
over once, and a search costs the same however long the conversation is.
"""

cimport cython

from toollatch.core.fingerprint cimport Key
from toollatch.core.policy cimport BLOCKS, EFFECTS, GRANTS, LATEST
from toollatch.core.table cimport node_at
from toollatch.core.timeline cimport DIRECT, FAILED, SUCCEEDED, arguments_of


@cython.no_gc
cdef class Index(Table):
    cdef int add_pending(self, Gate gate, uint32_t number) except -1:
        """Takes in a run that has started. `gate` is None for a tool that the rules lack."""
        cdef const Run* run = &self.timeline.runs[number]
        cdef View view
        if run.request:
            self.insert(request_key(run.request)).latest = number + 1
        if gate is not None:
            for view in gate.views:
                self.insert(run_key(self.timeline, view, run)).pending += 1
        return 0

    cdef int add_outcome(self, Gate gate, uint32_t number, bint late) except -1:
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
            if run.state == FAILED:
                if not (bucket.pending or bucket.latest):
                    self.remove(bucket)
            elif view.purpose == EFFECTS:
                note_effect(bucket, run)
                bucket.latest = number + 1
            elif run.state == SUCCEEDED if view.purpose in (GRANTS, LATEST) else not late:
                bucket.latest = number + 1
                if view.purpose != LATEST and self.standing(gate, view.purpose, run) != GONE:
                    self.enqueue(bucket, number)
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

    cdef Standing standing(self, Gate gate, Purpose purpose, const Run* run) except *:
        if run.state == FAILED or self.timeline.was_reset(run):
            return GONE
        if purpose == GRANTS:
            return self.grants(gate, run)
        return self.blocks(gate, run) if purpose == BLOCKS else self.counts(gate, run)

    cdef Standing grants(self, Gate gate, const Run* run) noexcept:
        cdef Standing standing = HOLDS
        cdef Bucket* undoers
        cdef Link link
        if self.expired(run, gate.valid_for):
            return GONE
        for link in gate.undone_by:
            undoers = self.matching(link, run)
            if undoers == NULL:
                continue
            # Gone even if the undoer's outcome is unknown: should it fail, the index is rebuilt.
            if undoers.last_end > run.started:
                return GONE
            if undoers.pending:
                standing = max(standing, ALL_SUSPENDED if link.own.name_only else SUSPENDED)
        return standing

    cdef Standing counts(self, Gate gate, const Run* run) noexcept:
        cdef Bucket* others
        cdef Link link
        for link in gate.rerun_after:
            others = self.matching(link, run)
            if others != NULL and others.last_success_end > run.started:
                return GONE
        return GONE if self.expired(run, gate.rerun_window) else HOLDS

    cdef Standing blocks(self, Gate gate, const Run* run) noexcept:
        cdef Bucket* undoers
        cdef Link link
        for link in gate.undone_by:
            undoers = self.matching(link, run)
            if undoers != NULL and undoers.last_success_start > run.ended:
                return GONE
        return GONE if self.expired(run, gate.valid_for) else HOLDS

    cdef bint expired(self, const Run* run, int64_t duration) noexcept:
        return duration != 0 and self.timeline.now >= run.time + duration

    cdef bint superseded(self, View view, const Run* run) noexcept:
        """Whether a later run in this view grants whenever this one would."""
        cdef Bucket* alike = self.find(run_key(self.timeline, view.latest, run))
        cdef const Run* latest = &self.timeline.runs[alike.latest - 1]
        return latest.started > run.started and latest.ended > run.ended

    cdef const Run* holder(self, View view, Bucket* bucket, uint32_t nth=1) except? NULL:
        """The nth oldest of the bucket's ended runs that serve the view's purpose, or NULL."""
        if bucket == NULL:
            return NULL
        cdef Gate gate = self.policy.gates[view.tool]
        cdef uint32_t previous = 0, node = bucket.first
        cdef const Run* run
        cdef Standing standing
        while node:
            run = &self.timeline.runs[node_at(self, node).run]
            standing = self.standing(gate, view.purpose, run)
            if standing == ALL_SUSPENDED:
                return NULL
            if standing == GONE or standing == SUSPENDED and self.superseded(view, run):
                node = self.unlink(bucket, previous, node)
                continue
            if standing == HOLDS:
                nth -= 1
                if nth == 0:
                    return run
            previous, node = node, node_at(self, node).next
        return NULL


cdef inline void note_effect(Bucket* bucket, const Run* run) noexcept:
    bucket.last_end = max(bucket.last_end, run.ended)
    if run.state == SUCCEEDED:
        bucket.last_success_start = max(bucket.last_success_start, run.started)
        bucket.last_success_end = max(bucket.last_success_end, run.ended)


cdef inline Key run_key(Timeline timeline, View view, const Run* run) noexcept:
    return salted(view, view.projection.key(arguments_of(timeline, run)))


cdef inline Key salted(View view, Key key) noexcept:
    """Every view shares one table. Their keys are odd in the high word, and requests' are even."""
    return Key(key.low ^ view.salt, key.high | 1)


cdef inline Key request_key(uint64_t request) noexcept:
    return Key(request, 2)
