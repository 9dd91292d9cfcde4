"""Answers, as the bytes of their messages in latch.proto."""

cdef object astuple = structs.astuple  # quicker than reading the fields one by one


cdef int write_answer(Buffer out, Request request, object answer) except -1:
    """The reply to the request. Those to Reset and Delete are empty."""
    cdef bytes page
    if type(request) is Query:
        write_listing(out, answer)
    elif type(request) is Admit:
        for verdict in <list>answer:
            write_verdict(out, tag.ADMITTED_VERDICT, verdict)
    elif type(request) is Record:
        run, violation, warnings, outcome = <tuple>astuple(answer)
        write_text(out, tag.RECORDED_RUN, run)
        if violation is not None:
            write_verdict(out, tag.RECORDED_VIOLATION, violation)
        for warning in <tuple>warnings:
            write_text(out, tag.RECORDED_WARNINGS, warning)
        write_number(out, tag.RECORDED_OUTCOME, outcome or 0)
    elif answer is not None:
        page = history_response(answer).SerializeToString()
        append(out, <const char*>page, len(page))
    return 0


cdef int write_result(Buffer out, Request request, object answer) except -1:
    """One result of a batch."""
    cdef int kind = tag.ITEM_RECORD
    if type(request) is not Record:
        kind = tag.ITEM_QUERY if type(request) is Query else tag.ITEM_ADMIT
    cdef size_t result = open_message(out, tag.BATCH_ITEM)
    cdef size_t reply = open_message(out, kind)
    write_answer(out, request, answer)
    close_message(out, reply)
    return close_message(out, result)


cdef int write_error_result(Buffer out, int code, str message) except -1:
    cdef size_t result = open_message(out, tag.BATCH_ITEM)
    cdef size_t error = open_message(out, tag.ITEM_ERROR)
    write_number(out, tag.ERROR_CODE, code)
    write_text(out, tag.ERROR_MESSAGE, message)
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
    for verdict in listing.hidden:
        write_verdict(out, tag.LISTING_HIDDEN, verdict)
    for name in listing.unfinished:
        write_text(out, tag.LISTING_UNFINISHED, name)
    write_text(out, tag.LISTING_REVISION, listing.revision)
    if listing.unlisted_allowed:
        write_number(out, tag.LISTING_UNLISTED_ALLOWED, True)
        for name in listing.withheld:
            write_text(out, tag.LISTING_WITHHELD, name)
    if listing.user_event:
        write_text(out, tag.LISTING_USER_EVENT, listing.user_event)
    if listing.shared:
        listing.encoded = out.data[start:out.length]
    return 0


cdef int write_verdict(Buffer out, int field, object verdict) except -1:
    (
        tool, allowed, run, reason, tools, message, replayed,
        rule, wants_result, duplicate_of, result, cause,
    ) = <tuple>astuple(verdict)
    cdef size_t start = open_message(out, field)
    write_text(out, tag.VERDICT_TOOL, tool)
    write_number(out, tag.VERDICT_ALLOWED, allowed is True)
    write_text(out, tag.VERDICT_RUN, run)
    if reason is not None:
        write_number(out, tag.VERDICT_REASON, reason)
        for name in <tuple>tools:
            write_text(out, tag.VERDICT_TOOLS, name)
        write_text(out, tag.VERDICT_MESSAGE, message)
        write_text(out, tag.VERDICT_RULE, rule)
        write_text(out, tag.VERDICT_DUPLICATE_OF, duplicate_of)
        write_optional_text(out, tag.VERDICT_RESULT, result)
    write_text(out, tag.VERDICT_CAUSE, cause)
    write_number(out, tag.VERDICT_WANTS_RESULT, wants_result is True)
    write_number(out, tag.VERDICT_REPLAYED, replayed is True)
    return close_message(out, start)


@cython.final
@cython.no_gc
cdef class EncodedNames:
    """Its catalog owns it, and it owns its two arrays.

    It is every tool as an `available` entry, end to end: neighbours are listed with one copy.
    """

    cdef Buffer entries
    cdef uint32_t* starts

    def __cinit__(self, Catalog catalog):
        self.entries = Buffer()
        self.starts = <uint32_t*>zeroed(len(catalog.names) + 1, sizeof(uint32_t))
        for index, name in enumerate(catalog.names, 1):
            write_text(self.entries, tag.LISTING_AVAILABLE, name)
            self.starts[index] = self.entries.length

    def __dealloc__(self):
        PyMem_RawFree(self.starts)

    cdef int write(self, Buffer out, const uint64_t* tools, uint32_t words) except -1:
        cdef uint64_t left, carried
        cdef uint32_t word, first, end
        for word in range(words):
            left = tools[word]
            while left:
                carried = left + (left & -left)  # the lowest run of ones carries into the next bit
                first = self.starts[word * 64 + lowest_bit(left)]
                end = self.starts[word * 64 + (lowest_bit(carried) if carried else 64)]
                append(out, self.entries.data + first, end - first)
                left &= carried
        return 0
