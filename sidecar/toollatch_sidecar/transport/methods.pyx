"""The table that every listener serves: each method decodes, asks the service, and encodes."""

cdef Py_ssize_t MAX_NAME_BYTES = bounds.MAX_NAME_BYTES

cdef enum:
    PREFETCHED = 256


def method_table(Service service not None):
    methods = [
        *[SingleMethod(service, kind) for kind in (Query, Admit, Record, Reset, Delete, History)],
        BatchMethod(service, f"/{SERVICE}/Batch"),
        *[Method(service, path) for path in blocking.METHODS],
    ]
    return {(<Method>method).path: method for method in methods}


def prefetch(Service service not None, list messages):
    cdef size_t[PREFETCHED] hashes
    cdef size_t count = 0
    cdef Span id
    try:
        for message in messages[:PREFETCHED]:
            id = peek_conversation_id(span_of(message))
            if 0 < id.end - id.at <= MAX_NAME_BYTES:
                hashes[count] = hash_of_utf8(<const char*>id.at, id.end - id.at)
                count += 1
    except InvalidArgument:
        pass  # its handler will say so
    service.executor.prefetch_ids(hashes, count)


cdef class Method:
    """A `Handler` that does its work in a thread. A quick method has a `handle` of its own."""

    cdef Service service
    cdef str path
    cdef Histogram latency

    def __init__(self, Service service, str path):
        self.service = service
        self.path = path
        if service.meters is not None:
            self.latency = service.meters.histogram(path.rpartition("/")[2])

    def __call__(self, bytes message not None):
        cdef int64_t started = 0 if self.latency is None else monotonic()
        reply = b""
        try:
            if <size_t>len(message) > MAX_REQUEST:
                raise too_large()
            reply = self.handle(message)
            return reply
        except Exception as error:
            raise as_status(error) from None
        finally:
            if started and type(reply) is bytes:
                self.latency.observe(started)
            elif started:
                reply.add_done_callback(partial(self.observe, started))

    def observe(self, int64_t started, pending):
        self.latency.observe(started)

    cdef object handle(self, bytes message):
        work = partial(blocking.answer, path=self.path, message=message)
        return self.service.run_blocking(blocking.kind_of(self.path), work, len(message))


@cython.final
cdef class SingleMethod(Method):
    """One request on one conversation."""

    cdef type kind
    cdef Buffer out

    def __init__(self, Service service, type kind):
        Method.__init__(self, service, f"/{SERVICE}/{kind.__name__}")
        self.kind, self.out = kind, Buffer()

    cdef object handle(self, bytes message):
        cdef Request request = read_request(self.kind, span_of(message))
        answer = self.service.ask(request, len(message))
        if type(answer) is not Job:
            return self.encode(request, answer)
        (<Job>answer).present = self.present
        return answer

    def present(self, list requests, list answers):
        if isinstance(answers[0], LatchError):
            raise answers[0]
        return self.encode(requests[0], answers[0])

    cdef bytes encode(self, Request request, object answer):
        self.out.clear()
        write_answer(self.out, request, answer)
        return self.out.take()


@cython.final
cdef class BatchMethod(Method):
    cdef object handle(self, bytes message):
        cdef BatchResults results = BatchResults()
        requests = read_batch(span_of(message))  # one that is not valid is its error
        operations = [operation_of(each, results) for each in requests]
        answers = [UNANSWERED if isinstance(each, Request) else each for each in requests]
        cdef Job job = self.service.ask_all(operations, answers, len(message))
        if job is None:
            return results.reply(operations, answers)
        job.present = results.reply
        return job
