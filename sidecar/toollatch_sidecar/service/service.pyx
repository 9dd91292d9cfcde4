"""The service: requests in, answers out. It knows nothing of bytes, or of who carries them."""

cdef double UPKEEP_EVERY = 1.0
cdef int64_t LONGEST_TURN = 20_000_000  # nanoseconds; the rest of a Batch then goes in rounds


@cython.final
cdef class Service:
    """Used from the event loop only. It borrows the engine, which its owner closes afterwards."""

    def __init__(self, engine, Meters meters=None, on_verdict=None, loop=None):
        self.engine, self.executor = engine, engine.executor
        self.meters = meters
        self.on_verdict = on_verdict
        self.committer = Committer(engine, self.after_round, loop and loop.pause_for)
        self.workers = {}
        self.warnings = Warnings(log)
        self.health = Health()
        if meters is not None:
            meters.toolsets = engine.toolsets.by_name

    async def close(self):
        """Finishes the work that has been taken on, and takes no more."""
        self.timer.cancel()
        await self.committer.close()
        for workers in self.workers.values():
            await workers.close()

    cdef object ask(self, Request request, size_t size):
        """The answer or, if that must wait for the store, a `Job`."""
        answer = self.executor.try_now(request)
        if answer is UNANSWERED:
            return self.committer.submit([request], [answer], size)
        self.report(request, answer)
        return answer

    cdef object ask_all(self, list requests, list answers, size_t size):
        """Replaces each `UNANSWERED` in `answers`. Gives a `Job` if some must wait, or None."""
        cdef int64_t turn_ends = monotonic() + LONGEST_TURN
        cdef Py_ssize_t place
        self.executor.prefetch(requests)
        for place in range(len(requests)):
            if answers[place] is not UNANSWERED:
                continue
            checks_time = place % 16 == 0 or self.executor.may_take_long()
            if place and checks_time and monotonic() > turn_ends:
                with suppress(LatchError):  # some may have been written, so it cannot fail whole
                    return self.committer.submit(requests, answers, size)
            try:
                answers[place] = self.executor.try_now(requests[place])
            except LatchError as error:
                answers[place] = error
            if answers[place] is UNANSWERED:  # so must all after it, to keep their order
                return self.committer.submit(requests, answers, size)
        for request, answer in zip(requests, answers):
            self.report(request, answer)
        return None

    def run_blocking(self, str kind, work, size_t size):
        """The future of `work(engine)`, which runs in a thread of the workers of that kind."""
        self.committer.check_open()
        if kind not in self.workers:
            self.workers[kind] = Workers(kind)
        future = self.workers[kind].run(partial(work, self.engine), size)
        self.committer.blocking_calls += 1
        future.add_done_callback(self.after_blocking)
        return asyncio.shield(future)

    def after_blocking(self, future):
        self.committer.blocking_calls -= 1

    def after_round(self, list jobs):
        cdef Job job
        for job in jobs:
            for request, answer in zip(job.requests, job.answers):
                self.report(request, answer)
        self.check_health()

    def keep_up(self):
        self.check_health()  # a store that hangs ends no round, so only a timer can notice it
        self.committer.ask_for_upkeep()
        self.timer = asyncio.get_running_loop().call_later(UPKEEP_EVERY, self.keep_up)

    def check_health(self):
        fault = "the store does not answer" if self.committer.stuck else self.engine.storage.fault
        self.health.report(fault)

    cdef int report(self, Request request, object answer) except -1:
        """Passes on the verdicts and warnings of a request that has been stored."""
        if request.reads_only:
            return 0
        if type(answer) is Recorded:
            for warning in answer.warnings:
                self.warn(request.toolset, warning)
            if answer.violation is not None:
                self.report_verdict(request, answer.violation)
        elif request.creates and type(answer) is list:
            for verdict in <list>answer:
                self.report_verdict(request, verdict)

    cdef int report_verdict(self, Request request, object verdict) except -1:
        if verdict.cause:
            self.warn(request.toolset, f"{verdict.rule}: {verdict.cause}")
        if self.meters is not None:
            self.meters.count(request.toolset, verdict)
        if self.on_verdict is not None:
            self.on_verdict(request.toolset, request.conversation, verdict)

    def warn(self, str toolset, str text):
        self.warnings.add(f"In toolset {toolset!r}, {text}")
        if self.meters is not None:
            self.meters.warnings[toolset] += 1
