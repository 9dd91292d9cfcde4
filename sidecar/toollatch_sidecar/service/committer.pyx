"""Group commit: all that waits for the store runs as one round.

While the store is quick, the event loop pauses for each round, which spares two thread switches
and contention for the GIL. While it is slow, rounds run in a thread, and the loop goes on.

A shared store's commits may stay in flight, a few at a time, while the next round is decided.
"""

cdef size_t MOST_REQUESTS = 16_384
cdef size_t MOST_BYTES = 64 << 20
cdef Py_ssize_t MOST_OF_A_JOB = 256  # in one round, so that others get a turn during a large Batch
cdef Py_ssize_t FEWEST_SPLIT = 16  # jobs in each of two rounds that could have been one
cdef double LONGEST_WATCH = 0.05  # seconds; a thread then waits, as long as the store's timeout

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
        self.waiting, self.in_flight = [], []

    async def close(self):
        """Finishes what has been submitted."""
        self.drained = self.loop.create_future()
        if self.busy or self.in_flight:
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
        if self.has_enough_waiting():
            self.schedule_round()
        return job

    cdef int check_open(self) except -1:
        if self.drained is not None:
            raise Unavailable("the sidecar is shutting down: retry")
        return 0

    cdef bint has_enough_waiting(self) noexcept:
        """For another round. Many small ones would cost the store more than they save."""
        return len(self.waiting) >= max(1, self.jobs_in_flight // 2)

    cdef int schedule_round(self) except -1:
        """The round starts after this turn of the loop, with all that has arrived by then."""
        if self.busy:
            return 0
        self.busy = True
        self.stop_watching()
        cdef bint may_be_slow = self.upkeep_due or self.overdue or self.usual_wait > QUICK_WAIT
        if self.pause_for is None or self.blocking_calls or may_be_slow:
            self.loop.call_soon(self.thread.submit, self.run_round_in_thread)
        else:
            self.gather(len(self.waiting), monotonic(), monotonic())
        return 0

    cpdef gather(self, Py_ssize_t count, int64_t began, int64_t last_came):
        """Waits briefly for the last round's callers to ask again and share one commit."""
        cdef int64_t now = monotonic()
        if len(self.waiting) > count:
            count, last_came = len(self.waiting), now
        cdef bint is_early = now - last_came < LONGEST_GAP and now - began < LONGEST_GATHER
        if 0 < count < self.callers and is_early:
            self.loop.call_soon(self.gather, count, began, last_came)
        else:
            self.pause_for(self.run_round, self.deliver)

    def resume(self, bint overdue):
        self.overdue = overdue
        self.schedule_round()

    cdef int stop_watching(self) except -1:
        if self.watched is not None:
            self.watch_timer.cancel()
            self.loop.remove_reader(self.watched)
            os.close(self.watched)
            self.watched = None
        return 0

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
        """Begins what it can, and gives the jobs of the rounds that have ended."""
        cdef Py_ssize_t requests = 0, most = len(self.waiting)
        self.round_started = monotonic()
        if self.overlaps:  # so that callers, sidecar and store all work at once
            most = max(FEWEST_SPLIT, (most + self.jobs_in_flight + 1) // 2)
        while self.has_enough_waiting():
            requests += self.begin_round(most)
            if not self.overlaps:
                break
        cdef list jobs = self.end_rounds()
        cdef int64_t wait = monotonic() - self.round_started - REQUEST_WORK * requests
        if requests or jobs:
            self.usual_wait += (min(max(wait, 0), 100 * QUICK_WAIT) - self.usual_wait) // 8
        self.round_started, self.overdue = 0, False
        return jobs

    cdef Py_ssize_t begin_round(self, Py_ssize_t most) except -1:
        """With that many jobs. Gives the number of its requests."""
        cdef list jobs = self.waiting[:most], requests = []
        cdef Job job
        del self.waiting[:len(jobs)]
        for job in jobs:
            add_share(job, requests)
        try:
            begun = self.executor.begin_round(requests) if requests else []
        except Exception as error:
            begun = [as_status(error)] * len(requests)
        self.in_flight.append((begun, jobs))
        self.jobs_in_flight += len(jobs)
        self.overlaps = type(begun) is not list
        return len(requests)

    cdef list end_rounds(self):
        cdef list jobs, served = [], unserved = []
        cdef Py_ssize_t taken
        cdef Job job
        # A lone caller holds nobody up, and another thread may take the reply that is watched for.
        cdef bint is_alone = self.callers <= 1 and self.jobs_in_flight == 1
        cdef bint waits = is_alone or self.overdue or self.blocking_calls
        while self.in_flight:
            begun, jobs = self.in_flight[0]
            try:
                answers = self.executor.end_round(begun, waits)
            except Exception as error:
                answers = [as_status(error)] * (MOST_OF_A_JOB * len(jobs))
            if type(answers) is not list:
                self.watched = answers
                break
            del self.in_flight[0]
            self.jobs_in_flight -= len(jobs)
            taken = 0
            for job in jobs:
                # If the round ran out of time, those that got no turn go first in the next.
                had_no_turn = taken < len(answers) and answers[taken] is UNANSWERED
                (unserved if had_no_turn else served).append(job)
                taken = take_share(job, answers, taken)
        return unserved + served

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
        if self.watched is not None:
            self.loop.add_reader(self.watched, self.resume, False)
            self.watch_timer = self.loop.call_later(LONGEST_WATCH, self.resume, True)
        if self.has_enough_waiting():
            self.schedule_round()
        elif self.drained is not None and not self.in_flight:
            self.drained.set_result(None)
        for job in finished:
            job.finish()
        self.on_round(finished)


cdef int add_share(Job job, list requests) except -1:
    """Adds those of the job's requests that go in its next round."""
    cdef Py_ssize_t place, end = len(requests) + MOST_OF_A_JOB
    for place in range(len(job.requests)):
        if job.answers[place] is UNANSWERED and len(requests) < end:
            requests.append(job.requests[place])
    return 0


cdef Py_ssize_t take_share(Job job, list answers, Py_ssize_t taken) except -1:
    """Takes the answers to those, after so many that are others'. Gives how many are then taken."""
    cdef Py_ssize_t place, end = taken + MOST_OF_A_JOB
    for place in range(len(job.requests)):
        if job.answers[place] is UNANSWERED and taken < end:
            job.answers[place] = answers[taken]
            taken += 1
    return taken
