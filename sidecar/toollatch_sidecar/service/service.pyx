"""The service, as the table of handlers that both listeners serve."""

cimport cython
from libc.stdint cimport int64_t

from toollatch.core.buffer cimport Buffer
from toollatch.core.listing cimport LiveListing
from toollatch.core.requests cimport Admit, Record, Request
from toollatch.engine.directory cimport hash_of_utf8
from toollatch.engine.engine cimport NEEDS_STORE, Engine
from toollatch_sidecar.service.batch cimport Operation, Results, operation_of
from toollatch_sidecar.clock cimport monotonic
from toollatch_sidecar.service.committer cimport Committer, Job
from toollatch.codec.decode cimport (
    peek_conversation_id,
    read_admit,
    read_batch,
    read_query,
    read_record,
)
from toollatch.codec.encode cimport write_answer
from toollatch_sidecar.observe.meters cimport Histogram, Meters
from toollatch.codec.wire cimport Span, span_of

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from toollatch import bounds
from toollatch.core.requests import Delete, History, Reset
from toollatch.errors import InvalidArgument, LatchError
from toollatch.v1 import latch_pb2 as pb
from toollatch_sidecar.service import toolsets
from toollatch_sidecar.service.handlers import SERVICE
from toollatch_sidecar.service.status import as_status

cdef Py_ssize_t MAX_REQUEST_BYTES = bounds.MAX_REQUEST_BYTES
cdef Py_ssize_t MAX_NAME_BYTES = bounds.MAX_NAME_BYTES
cdef size_t TOOLSET_WEIGHT = 64  # what a Register or Describe counts as, in waiting requests
cdef double HEALTH_EVERY = 1.0

cdef enum:
    PREFETCHED = 256

log = logging.getLogger(__name__)

ctypedef Request (*Reader)(bytes message)


@cython.final
cdef class Service:
    cdef Engine engine
    cdef Meters meters
    cdef object on_verdict
    cdef Committer committer
    cdef object threads, health_timer
    cdef Buffer out
    cdef readonly dict methods
    cdef readonly bint healthy
    cdef public object on_health

    def __init__(self, Engine engine, Meters meters=None, on_verdict=None):
        self.engine = engine
        self.meters = meters
        self.on_verdict = on_verdict
        self.committer = Committer(engine, self.check_health)
        self.threads = ThreadPoolExecutor(2, "toollatch-toolsets")
        self.out = Buffer()
        self.healthy = True
        if meters is not None:
            meters.engine = engine
        methods = [
            single(self, "Query", query_in),
            single(self, "Admit", admit_in),
            single(self, "Record", record_in),
            single(self, "Reset", reset_in),
            single(self, "Delete", delete_in),
            single(self, "History", history_in),
            BatchMethod(self, "Batch"),
            ToolsetMethod(self, "Register", toolsets.register),
            ToolsetMethod(self, "Describe", toolsets.describe),
        ]
        self.methods = {f"/{SERVICE}/{(<Method>method).name}": method for method in methods}

    async def start(self):
        self.committer.start()
        self.watch_health()

    async def close(self):
        """Finishes the work that has been taken on, and takes no more."""
        self.health_timer.cancel()
        self.on_health = None
        await self.committer.close()
        await asyncio.to_thread(self.threads.shutdown)

    async def pin(self, name, rules):
        """Sets the rules of a toolset that comes from a file."""
        return await asyncio.to_thread(self.engine.register, name, rules, pinned=True)

    def prefetch(self, list messages):
        cdef size_t[PREFETCHED] hashes
        cdef size_t count = 0
        cdef bint writing = False
        cdef Span id
        try:
            for message in messages[:PREFETCHED]:
                id = peek_conversation_id(span_of(message), &writing)
                if 0 < id.end - id.at <= MAX_NAME_BYTES:
                    hashes[count] = hash_of_utf8(<const char*>id.at, id.end - id.at)
                    count += 1
        except InvalidArgument:
            pass  # its handler will say so
        self.engine.directory.prefetch(hashes, count, writing)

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

    cdef bytes reply(self, Request request, object answer):
        if request.lists_only and (<LiveListing>answer).encoded is not None:
            return (<LiveListing>answer).encoded
        self.report(request, answer)
        self.out.clear()
        write_answer(self.out, request, answer)
        return self.out.take()

    cdef int report(self, Request request, object answer) except -1:
        """Passes on the verdicts of a request that has been stored."""
        if request.reads_only or self.meters is None and self.on_verdict is None:
            return 0
        verdicts = ()
        if type(request) is Admit and request.creates:
            verdicts = answer
        elif type(request) is Record and answer.violation is not None:
            verdicts = (answer.violation,)
        for verdict in verdicts:
            if self.meters is not None:
                self.meters.count(request.toolset, verdict)
            if self.on_verdict is not None:
                self.on_verdict(request.toolset, request.conversation, verdict)
        return 0


cdef class Method:
    """A `Handler`: what every method does around its own `handle`."""

    cdef Service service
    cdef str name
    cdef Histogram latency

    def __init__(self, Service service, str name):
        self.service = service
        self.name = name
        if service.meters is not None:
            self.latency = service.meters.histogram(name)

    def __call__(self, bytes message not None):
        cdef int64_t started = 0 if self.latency is None else monotonic()
        reply = b""
        try:
            if len(message) > MAX_REQUEST_BYTES:
                raise InvalidArgument("the request is over 16 MiB: send less at once")
            reply = self.handle(message)
            return reply
        except Exception as error:
            raise as_status(error) from None
        finally:
            if started and type(reply) is bytes:
                self.latency.observe(started)
            elif started:
                reply.add_done_callback(partial(self.observe, started))

    def observe(self, int64_t started, future):
        self.latency.observe(started)

    cdef object handle(self, bytes message):
        raise NotImplementedError


@cython.final
cdef class SingleMethod(Method):
    """One request on one conversation."""

    cdef Reader read

    cdef object handle(self, bytes message):
        cdef Request request = self.read(message)
        answer = self.service.engine.try_now(request)
        if answer is not NEEDS_STORE:
            return self.service.reply(request, answer)
        cdef SingleJob job = SingleJob.__new__(SingleJob)
        job.service, job.requests, job.answers = self.service, [request], [answer]
        job.size = len(message)
        return self.service.committer.submit(job)


cdef SingleMethod single(Service service, str name, Reader read):
    cdef SingleMethod method = SingleMethod(service, name)
    method.read = read
    return method


@cython.final
cdef class SingleJob(Job):
    cdef Service service

    cdef bytes reply(self):
        if isinstance(self.answers[0], LatchError):
            raise as_status(self.answers[0])
        return self.service.reply(self.requests[0], self.answers[0])


@cython.final
cdef class BatchMethod(Method):
    cdef object handle(self, bytes message):
        cdef BatchJob job = BatchJob.__new__(BatchJob)
        cdef Operation operation
        cdef bint waiting = False  # once one waits for the store, so must all after it
        job.service, job.results, job.size = self.service, Results(), len(message)
        job.requests = [operation_of(each, job.results) for each in read_batch(span_of(message))]
        job.answers = []
        self.service.engine.prefetch(job.requests)
        for operation in job.requests:
            try:
                if operation.request is None:
                    answer = operation.error
                else:
                    answer = NEEDS_STORE if waiting else self.service.engine.try_now(operation)
            except LatchError as error:
                answer = error
            waiting |= answer is NEEDS_STORE
            job.answers.append(answer)
        return self.service.committer.submit(job) if waiting else job.reply()


@cython.final
cdef class BatchJob(Job):
    cdef Service service
    cdef Results results

    cdef bytes reply(self):
        cdef Operation operation
        for operation, answer in zip(self.requests, self.answers):
            if not operation.reads_only and not isinstance(answer, LatchError):
                self.service.report(operation.request, answer)
        return self.results.reply(self.requests, self.answers)


@cython.final
cdef class ToolsetMethod(Method):
    cdef object work

    def __init__(self, Service service, str name, work):
        Method.__init__(self, service, name)
        self.work = work

    cdef object handle(self, bytes message):
        self.service.committer.reserve(TOOLSET_WEIGHT, len(message))
        future = asyncio.wrap_future(self.service.threads.submit(self.run, message))
        future.add_done_callback(partial(self.release, len(message)))
        return asyncio.shield(future)

    def run(self, bytes message):
        try:
            return self.work(self.service.engine, message)
        except Exception as error:
            raise as_status(error) from None

    def release(self, size_t size, future):
        self.service.committer.release(TOOLSET_WEIGHT, size)


cdef Request query_in(bytes message):
    return read_query(span_of(message))


cdef Request admit_in(bytes message):
    return read_admit(span_of(message))


cdef Request record_in(bytes message):
    return read_record(span_of(message))


cdef Request reset_in(bytes message):
    request = toolsets.parsed(pb.ResetRequest, message)
    return Reset(request.toolset, request.conversation, request.tools, request.all)


cdef Request delete_in(bytes message):
    request = toolsets.parsed(pb.DeleteRequest, message)
    return Delete(request.toolset, request.conversation)


cdef Request history_in(bytes message):
    request = toolsets.parsed(pb.HistoryRequest, message)
    return History(request.toolset, request.conversation, request.page_size, request.page_token)
