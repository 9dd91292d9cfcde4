"""The service: requests in, answers out. It knows nothing of bytes, or of who carries them."""

cimport cython

from toollatch.engine.engine cimport NEEDS_STORE
from toollatch_sidecar.service.committer cimport Job

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor

from toollatch.core.answers import Recorded
from toollatch.errors import LatchError

cdef size_t BLOCKING_WEIGHT = 64  # what a blocking call counts as, in waiting requests
cdef double HEALTH_EVERY = 1.0

log = logging.getLogger(__name__)


@cython.final
cdef class Service:
    def __init__(self, Engine engine, Meters meters=None, on_verdict=None):
        self.engine = engine
        self.meters = meters
        self.on_verdict = on_verdict
        self.committer = Committer(engine, self.after_round)
        self.threads = ThreadPoolExecutor(2, "toollatch-blocking")
        self.healthy = True
        if meters is not None:
            meters.engine = engine

    async def start(self):
        self.committer.start()
        self.watch_health()

    async def close(self):
        """Finishes the work that has been taken on, and takes no more."""
        self.health_timer.cancel()
        self.on_health = None
        await self.committer.close()
        await asyncio.to_thread(self.threads.shutdown)

    cdef object ask(self, Request request, size_t size):
        """The answer or, if that must wait for the store, a `Job`."""
        answer = self.engine.try_now(request)
        if answer is NEEDS_STORE:
            return self.committer.submit([request], [answer], size)
        self.report(request, answer)
        return answer

    cdef object ask_all(self, list requests, list answers, size_t size):
        """Replaces each `NEEDS_STORE` in `answers`. Gives a `Job` if some must wait, or None."""
        self.engine.prefetch(requests)
        for place, request in enumerate(requests):
            if answers[place] is NEEDS_STORE:
                try:
                    answers[place] = self.engine.try_now(request)
                except LatchError as error:
                    answers[place] = error
                if answers[place] is NEEDS_STORE:  # so must all after it, to keep their order
                    return self.committer.submit(requests, answers, size)
        for request, answer in zip(requests, answers):
            self.report(request, answer)
        return None

    def run_blocking(self, work, size_t size):
        """The future of `work(engine)`, which runs in a thread."""
        self.committer.reserve(BLOCKING_WEIGHT, size)
        future = asyncio.wrap_future(self.threads.submit(work, self.engine))
        future.add_done_callback(lambda _: self.committer.release(BLOCKING_WEIGHT, size))
        return asyncio.shield(future)

    def after_round(self, list jobs):
        cdef Job job
        for job in jobs:
            for request, answer in zip(job.requests, job.answers):
                self.report(request, answer)
        self.check_health()

    def watch_health(self):
        """A store that hangs ends no round, so only a timer can notice it."""
        self.check_health()
        self.health_timer = asyncio.get_running_loop().call_later(HEALTH_EVERY, self.watch_health)

    def check_health(self):
        fault = "the store does not answer" if self.committer.stuck else self.engine.fault
        if self.healthy == (fault is None):
            return
        self.healthy = fault is None
        if self.healthy:
            log.info("the store is working again")
        else:
            log.error("not serving: %s", fault)
        if self.on_health is not None:
            self.on_health(self.healthy)

    cdef int report(self, Request request, object answer) except -1:
        """Passes on the verdicts of a request that has been stored."""
        if not request.creates or self.meters is None and self.on_verdict is None:
            return 0
        verdicts = answer if type(answer) is list else ()
        if type(answer) is Recorded and answer.violation is not None:
            verdicts = (answer.violation,)
        for verdict in verdicts:
            if self.meters is not None:
                self.meters.count(request.toolset, verdict)
            if self.on_verdict is not None:
                self.on_verdict(request.toolset, request.conversation, verdict)
        return 0
