"""The sidecar's half of the codec: requests from bytes, and answers as the bytes of replies."""

cdef Py_ssize_t MAX_CALLS = bounds.MAX_CALLS
cdef Shape LISTING = REPLIES[place_of(Query)]


cdef Request read_request(type kind, Span message):
    return <Request>(<Shape>REQUESTS[place_of(kind)]).read(message)


cdef list read_batch(Span message):
    """Each operation's request or, if that one is not valid, its error."""
    cdef Field field
    cdef list requests = []
    cdef Py_ssize_t count = 0
    while next_field(&message, &field):
        if field.tag != BATCH_ITEM:
            continue
        try:
            request = OPERATION.read(field.body)
        except TooMany:
            raise
        except InvalidArgument as error:
            request = error
        if request is None:
            request = InvalidArgument(
                "the operation is empty: give it a query, an admit or a record"
            )
        count += max(1, len((<Admit>request).calls)) if type(request) is Admit else 1
        if count > MAX_CALLS:
            raise TooMany(f"the request has over {MAX_CALLS:,} calls and operations: split it")
        requests.append(request)
    check_batch(requests)
    return requests


cdef Span peek_conversation_id(Span message) except *:
    """A guess from a request's first fields."""
    cdef Field field
    for _ in range(2):
        if next_field(&message, &field) and field.tag == 2 * 8 + SIZED:
            return field.body
    return Span(NULL, NULL)


cdef int write_answer(Buffer out, Request request, object answer) except -1:
    if type(request) is Query:
        return write_listing(out, answer)
    return 0 if answer is None else reply_shape(request).write(out, answer)


cdef int write_result(Buffer out, Request request, object answer) except -1:
    """One result of a batch."""
    cdef size_t result = open_message(out, BATCH_ITEM)
    cdef size_t reply = open_message(out, item_tag(request))
    write_answer(out, request, answer)
    close_message(out, reply)
    return close_message(out, result)


cdef int write_error_result(Buffer out, int code, str message) except -1:
    cdef size_t result = open_message(out, BATCH_ITEM)
    cdef size_t error = open_message(out, ITEM_ERROR)
    ERROR.write_values(out, (code, message))
    close_message(out, error)
    return close_message(out, result)


cdef int write_listing(Buffer out, LiveListing listing) except -1:
    cdef Catalog catalog = listing.catalog
    cdef size_t start = out.length
    if listing.encoded is not None:
        return append(out, <const char*>listing.encoded, len(listing.encoded))
    if catalog.attachment is None:
        catalog.attachment = EncodedNames(catalog)
    (<EncodedNames>catalog.attachment).write(out, words_of(listing), catalog.words)
    LISTING.write_values(out, (
        (), listing.hidden, listing.unfinished, listing.revision,
        listing.unlisted_allowed, listing.withheld, listing.user_event,
    ))
    if listing.shared:
        listing.encoded = out.data[start:out.length]


@cython.final
@cython.no_gc
cdef class EncodedNames:
    """Every tool as an `available` entry, end to end: neighbours are listed with one copy."""

    cdef Buffer entries
    cdef Buffer starts  # a size_t for each entry, and one for the end

    def __cinit__(self, Catalog catalog):
        self.entries, self.starts = Buffer(), Buffer()
        for name in catalog.names:
            append(self.starts, &self.entries.length, sizeof(size_t))
            (<Member>LISTING.by_place[0]).write(self.entries, name)
        append(self.starts, &self.entries.length, sizeof(size_t))

    cdef int write(self, Buffer out, const uint64_t* tools, uint32_t words) except -1:
        cdef const size_t* starts = <size_t*>self.starts.data
        cdef uint64_t left, carried
        cdef size_t word, first, end
        for word in range(words):
            left = tools[word]
            while left:
                carried = left + (left & -left)  # the lowest run of ones carries into the next bit
                first = starts[word * 64 + lowest_bit(left)]
                end = starts[word * 64 + (lowest_bit(carried) if carried else 64)]
                append(out, self.entries.data + first, end - first)
                left &= carried
