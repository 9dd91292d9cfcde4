"""A client's half of the codec: requests as bytes, and answers from the bytes of their replies."""

cdef size_t MAX_REQUEST_BYTES = bounds.MAX_REQUEST_BYTES
cdef Py_ssize_t KEPT_LISTING_BYTES = 1 << 20  # of replies; as objects they take ten times that

cdef dict listings = {}  # by their replies
cdef Py_ssize_t listing_bytes = 0


def encode_request(Request request not None):
    """Fills in a missing request id, so that every attempt with these bytes is the same request."""
    cdef Buffer out = Buffer.__new__(Buffer)
    write_request(out, request)
    return out.take()


def encode_batch(requests):
    cdef Buffer out = Buffer.__new__(Buffer)
    cdef size_t operation, body
    for request in requests:
        operation = open_message(out, BATCH_ITEM)
        body = open_message(out, item_tag(request))
        write_request(out, request)
        close_message(out, body)
        close_message(out, operation)
    return out.take()


def decode_answer(Request request not None, bytes reply not None):
    global listing_bytes
    if type(request) is not Query:
        return checked(request, reply_shape(request).read(span_of(reply)))
    # Listings are immutable, and most replies repeat a recent one byte for byte.
    listing = listings.get(reply)
    if listing is None:
        if listing_bytes > KEPT_LISTING_BYTES:
            listings.clear()
            listing_bytes = 0
        listing = listings[reply] = reply_shape(request).read(span_of(reply))
        listing_bytes += len(reply)
    return listing


def decode_results(list requests not None, bytes reply not None):
    """An answer or a `LatchError` for each request of a batch."""
    cdef list results = RESULTS.read(span_of(reply))
    if len(results) != len(requests):
        raise Internal(f"{len(results)} results came back for {len(requests)} requests")
    for request, result in zip(requests, results):
        if type(result) is reply_shape(request).make:
            checked(request, result)
        elif not isinstance(result, LatchError):
            raise Internal("a batch's result is not of its request's kind")
    return results


cdef int write_request(Buffer out, Request request) except -1:
    cdef size_t start = out.length
    cdef Shape shape = <Shape>REQUESTS[place_of(type(request))]
    shape.write(out, request)
    if type(request) is Record and out.length - start > MAX_REQUEST_BYTES:
        out.length = start  # the outcome must arrive; a rule that reads the rest gives an error
        ending = request.subject, request.outcome, request.request_id
        shape.write(out, Record(request.toolset, request.conversation, *ending))


cdef object checked(Request request, object answer):
    if type(request) is Admit and len(answer) != len((<Admit>request).calls):
        raise Internal(f"{len(answer)} verdicts came back for {len(request.calls)} calls")
    return answer
