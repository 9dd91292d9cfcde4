"""Group commit: all that waits for the store runs as one round, and one round runs at a time.

While the store is quick, the event loop pauses for each round, which spares two thread switches
and contention for the GIL. While it is slow, rounds run in a thread, and the loop goes on.
"""

cdef size_t MOST_REQUESTS = 16_384
cdef size_t MOST_BYTES = 64 << 20
cdef Py_ssize_t MOST_OF_A_JOB = 256  # in one round, so that others get a turn during a large Batch

# In nanoseconds.
cdef int64_t STUCK_AFTER = 5_000_000_000
cdef int64_t QUICK_WAIT = 1_000_000
cdef int64_t REQUEST_WORK = 10_000
cdef int64_t LONGEST_GAP = 30_000
cdef int64_t LONGEST_GATHER = 500_000


@cython.final
cdef class Committer:
    """Runs in the event loop, except `run_round`, which owns the jobs it takes until `deliver`."""

    def __init__(self, engine, on_round, pause_for):
        """`on_round` gets the jobs that each round finished. `pause_for` may be None."""
        self.engine, self.executor = engine, engine.executor
        self.on_round = on_round
        self.pause_for = pause_for
        self.loop = asyncio.get_running_loop()
        self.thread = ThreadPoolExecutor(1, "committer")
        self.waiting = []

    async def close(self):
        """Finishes what has been submitted."""
        self.drained = self.loop.create_future()
        if self.busy:
            await self.drained
        self.thread.shutdown()

    @property
    def stuck(self):
        return self.round_started != 0 and monotonic() - self.round_started > STUCK_AFTER

    def ask_for_upkeep(self):
        self.upkeep_due = True
        self.schedule_round()

    cdef Job submit(self, list requests, list answers, size_t size):
        self.check_open()
        cdef bint too_many = self.held_requests + len(requests) > MOST_REQUESTS
        if too_many or self.held_bytes + size > MOST_BYTES:
            raise ResourceExhausted("too much is waiting for the store: retry in a moment")
        self.held_requests += len(requests)
        self.held_bytes += size
        cdef Job job = Job.__new__(Job)
        job.requests, job.answers, job.size = requests, answers, size
        self.waiting.append(job)
        self.schedule_round()
        return job

    cdef int check_open(self) except -1:
        if self.drained is not None:
            raise Unavailable("the sidecar is shutting down: retry")

    cdef int schedule_round(self) except -1:
        """The round starts after this turn of the loop, with all that has arrived by then."""
        if self.busy:
            return 0
        self.busy = True
        cdef bint may_be_slow = self.upkeep_due or self.usual_wait > QUICK_WAIT
        if self.pause_for is None or self.blocking_calls or may_be_slow:
            self.loop.call_soon(self.thread.submit, self.run_round_in_thread)
        else:
            self.gather(len(self.waiting), monotonic(), monotonic())

    cpdef gather(self, Py_ssize_t count, int64_t began, int64_t last_came):
        """Waits briefly for the last round's callers to ask again and share one commit."""
        cdef int64_t now = monotonic()
        if len(self.waiting) > count:
            count, last_came = len(self.waiting), now
        if count < self.callers and now - last_came < LONGEST_GAP and now - began < LONGEST_GATHER:
            self.loop.call_soon(self.gather, count, began, last_came)
        else:
            self.pause_for(self.run_round, self.deliver)

    def run_round_in_thread(self):
        if self.upkeep_due:
            self.round_started = monotonic()
            try:
                self.engine.maintain()
            except LatchError:
                pass  # the engine's `fault` has it
            except Exception:
                log.exception("the store's upkeep failed")
            self.upkeep_due = False
        self.loop.call_soon_threadsafe(self.deliver, self.run_round())

    def run_round(self):
        cdef list jobs, requests = [], answers, served = [], unserved = []
        cdef Py_ssize_t place, count, taken = 0
        cdef Job job
        jobs, self.waiting = self.waiting, []
        for job in jobs:
            count = 0
            for place in range(len(job.requests)):
                if job.answers[place] is UNANSWERED and count < MOST_OF_A_JOB:
                    requests.append(job.requests[place])
                    count += 1
        answers = self.answer(requests) if requests else None
        for job in jobs:
            count = 0
            for place in range(len(job.requests)):
                if job.answers[place] is UNANSWERED and count < MOST_OF_A_JOB:
                    job.answers[place] = answers[taken + count]
                    count += 1
            # If the round ran out of time, those that got no turn go first in the next.
            (unserved if count and answers[taken] is UNANSWERED else served).append(job)
            taken += count
        self.round_started = 0
        return unserved + served

    cdef list answer(self, list requests):
        cdef int64_t wait
        self.round_started = monotonic()
        try:
            return self.executor.run_round(requests)
        except Exception as error:
            return [as_status(error)] * len(requests)
        finally:
            wait = monotonic() - self.round_started - REQUEST_WORK * len(requests)
            self.usual_wait += (min(max(wait, 0), 100 * QUICK_WAIT) - self.usual_wait) // 8

    def deliver(self, list jobs):
        cdef list finished = [], unfinished = []
        cdef Job job
        for job in jobs:
            for answer in job.answers:
                if answer is UNANSWERED:
                    unfinished.append(job)
                    break
            else:
                self.held_requests -= len(job.requests)
                self.held_bytes -= job.size
                finished.append(job)
        self.callers = len(jobs) + len(self.waiting)
        self.waiting[:0] = unfinished
        self.busy = False
        if self.waiting:
            self.schedule_round()
        elif self.drained is not None:
            self.drained.set_result(None)
        for job in finished:
            job.finish()
        self.on_round(finished)
