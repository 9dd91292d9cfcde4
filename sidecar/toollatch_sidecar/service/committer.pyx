"""Group commit: one thread takes all that waits for the store, and runs it as one round.

Its work belongs to no handler, so a cancelled call is still committed, and can be retried.
"""

cimport cython

from toollatch.engine.engine cimport NEEDS_STORE

import asyncio
import logging
import queue
import threading
import time

from toollatch.errors import LatchError, ResourceExhausted, Unavailable
from toollatch_sidecar.service.status import as_status

cdef size_t MOST_REQUESTS = 16_384
cdef size_t MOST_BYTES = 64 << 20
cdef double MAINTAIN_EVERY = 1.0
cdef double STUCK_AFTER = 5.0

log = logging.getLogger(__name__)


@cython.final
cdef class Job:
    """One call's requests, and the future of its reply."""

    cdef void finish(self) noexcept:
        try:
            reply = self.present(self.requests, self.answers)
        except Exception as error:
            if not self.future.done():
                self.future.set_exception(as_status(error))
        else:
            if not self.future.done():
                self.future.set_result(reply)


@cython.final
cdef class Committer:
    def __init__(self, Engine engine, on_round):
        """`on_round` is called in the loop after each round, with the jobs that it finished."""
        self.engine = engine
        self.on_round = on_round
        self.loop = asyncio.get_running_loop()
        self.arrived = []
        self.inbox = queue.SimpleQueue()
        self.thread = threading.Thread(target=self.work, name="toollatch-committer", daemon=True)

    def start(self):
        self.thread.start()

    async def close(self):
        """Finishes what has been submitted."""
        self.closing = True
        self.hand_over()
        self.inbox.put(None)
        await asyncio.to_thread(self.thread.join)

    @property
    def stuck(self):
        return self.round_started != 0 and time.monotonic() - self.round_started > STUCK_AFTER

    cdef Job submit(self, list requests, list answers, size_t size):
        self.reserve(len(requests), size)
        cdef Job job = Job.__new__(Job)
        job.requests, job.answers, job.size = requests, answers, size
        job.future = self.loop.create_future()
        if not self.arrived:
            self.loop.call_soon(self.hand_over)
        self.arrived.append(job)
        return job

    cdef int reserve(self, size_t requests, size_t size) except -1:
        if self.closing:
            raise Unavailable("the sidecar is shutting down: retry")
        cdef bint too_many = self.waiting_requests + requests > MOST_REQUESTS
        if too_many or self.waiting_bytes + size > MOST_BYTES:
            raise ResourceExhausted("too much is waiting for the store: retry in a moment")
        self.waiting_requests += requests
        self.waiting_bytes += size
        return 0

    cdef void release(self, size_t requests, size_t size) noexcept:
        self.waiting_requests -= requests
        self.waiting_bytes -= size

    def hand_over(self):
        jobs, self.arrived = self.arrived, []
        self.inbox.put(jobs)

    def deliver(self, list jobs):
        cdef Job job
        for job in jobs:
            self.release(len(job.requests), job.size)
            job.finish()
        self.on_round(jobs)

    def work(self):
        cdef list jobs = []
        cdef double now, next_upkeep = 0
        cdef bint stopping = False
        while jobs or not stopping:
            try:
                timeout = 0 if jobs else max(0, next_upkeep - time.monotonic())
                while (arrivals := self.inbox.get(timeout=timeout)) is not None:
                    jobs += arrivals
                    timeout = 0
                stopping = True
            except queue.Empty:
                pass
            self.round_started = now = time.monotonic()
            if now >= next_upkeep:
                self.maintain()
                next_upkeep = time.monotonic() + MAINTAIN_EVERY
            jobs = self.run_round(jobs)
            self.round_started = 0

    def maintain(self):
        try:
            self.engine.maintain()
        except LatchError:
            pass  # the engine's `fault` has it
        except Exception:
            log.exception("the store's upkeep failed")

    cdef list run_round(self, list jobs):
        """Gives the jobs that need another."""
        cdef list requests = [], answers = [], finished = [], unfinished = []
        cdef Py_ssize_t place, taken = 0
        cdef bint complete
        cdef Job job
        for job in jobs:
            for place in range(len(job.requests)):
                if job.answers[place] is NEEDS_STORE:
                    requests.append(job.requests[place])
        try:
            if requests:
                answers = self.engine.run_round(requests)
        except Exception as error:
            answers = [as_status(error)] * len(requests)
        for job in jobs:
            complete = True
            for place in range(len(job.requests)):
                if job.answers[place] is NEEDS_STORE:
                    job.answers[place] = answers[taken]
                    complete &= answers[taken] is not NEEDS_STORE
                    taken += 1
            (finished if complete else unfinished).append(job)
        self.loop.call_soon_threadsafe(self.deliver, finished)
        return unfinished
