"""A Batch's operations, which share a cap on the size of their reply.

A client drops a reply that is over its limit, along with any runs admitted in it. So an operation
is executed only if its result is sure to fit, and once one does not, no later one is.
"""

cdef size_t MAX_REPLY_BYTES = bounds.MAX_BATCH_REPLY_BYTES
cdef size_t VERDICT_BYTES = wording.MAX_MESSAGE_BYTES + bounds.MAX_NAME_BYTES + 200
cdef size_t ERROR_BYTES = 100  # kept for each operation until it has a result
cdef size_t ERROR_FRAMING = 16


@cython.final
cdef class BatchResults:
    cdef Buffer written  # the results so far, in the order in which they were decided
    cdef size_t promised  # bytes that the reply needs so far
    cdef bint full

    def __cinit__(self):
        self.written = Buffer.__new__(Buffer)

    def reply(self, list operations, list answers):
        cdef Operation operation
        cdef Buffer out = Buffer()
        cdef size_t spare = MAX_REPLY_BYTES - self.promised, before
        for operation, answer in zip(operations, answers):
            if not isinstance(answer, LatchError):
                append(out, self.written.data + operation.start, operation.length)
                continue
            spare += share(operation.length)
            before = out.length
            room = min(spare - ERROR_FRAMING, <size_t>bounds.MAX_STATUS_BYTES)
            write_error_result(out, answer.code, clipped(str(answer), room))
            spare -= out.length - before
        return out.take()


@cython.final
cdef class Operation(Request):
    """A request that writes its own result as it is decided."""

    cdef Request request  # None if it is not valid
    cdef BatchResults results
    cdef size_t start, length  # of its result in `results.written`

    cdef object apply(self, Subject conversation):
        cdef BatchResults results = self.results
        if self.length:  # it lost a race on a shared store, and is being decided again
            results.promised -= share(self.length) - ERROR_BYTES
            self.length = 0
        cdef size_t room = MAX_REPLY_BYTES - results.promised + ERROR_BYTES
        cdef size_t verdicts = 0 if self.reads_only else 1
        if type(self.request) is Admit:
            verdicts = len((<Admit>self.request).calls)
        if verdicts:
            details = verdict_bytes(conversation, verdicts)
            results.full |= verdicts * VERDICT_BYTES + details > room
        if not results.full:
            answer = self.request.apply(conversation)
            self.start = results.written.length
            write_result(results.written, self.request, answer)
            if results.written.length - self.start <= room:
                self.length = results.written.length - self.start
                results.promised += share(self.length) - ERROR_BYTES
                return answer
            results.written.length = self.start
            results.full = True
        raise ResourceExhausted("not executed: the reply would pass 4 MiB. Send it again")

    cdef int find_counts(self, Subject conversation) except -1:
        return self.request.find_counts(conversation)


cdef inline size_t share(size_t length) noexcept:
    """A result's share of the reply. It may yet become an error, if its commit fails."""
    return max(length, ERROR_BYTES)


cdef Operation operation_of(object request, BatchResults results):
    """`request` may be the error of one that is not valid."""
    cdef Operation operation = Operation.__new__(Operation)
    operation.results = results
    results.promised += ERROR_BYTES
    if isinstance(request, Request):
        operation.request = <Request>request
        operation.toolset = operation.request.toolset
        operation.conversation = operation.request.conversation
        operation.context = operation.request.context
        operation.reads_only = operation.request.reads_only
        operation.lists_only = operation.request.lists_only
        operation.creates = operation.request.creates
    return operation
