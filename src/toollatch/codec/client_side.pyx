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
        operation = open_message(out, tag.BATCH_ITEM)
        body = open_message(out, kind_of(request))
        write_request(out, request)
        close_message(out, body)
        close_message(out, operation)
    return out.take()


def decode_answer(Request request not None, bytes reply not None):
    global listing_bytes
    if type(request) is not Query:
        return read_answer(request, span_of(reply))
    # Listings are immutable, and most replies repeat a recent one byte for byte.
    listing = listings.get(reply)
    if listing is None:
        if listing_bytes > KEPT_LISTING_BYTES:
            listings.clear()
            listing_bytes = 0
        listing = listings[reply] = read_listing(span_of(reply))
        listing_bytes += len(reply)
    return listing


def decode_results(list requests not None, bytes reply not None):
    """An answer or a `LatchError` for each request of a batch."""
    cdef Span message = span_of(reply)
    cdef Field field
    cdef list results = []
    while next_field(&message, &field):
        if field.tag == tag.BATCH_ITEM:
            if len(results) == len(requests):
                raise Internal(f"too many results came back for {len(requests)} requests")
            results.append(read_result(requests[len(results)], field.body))
    if len(results) != len(requests):
        raise Internal(f"{len(results)} results came back for {len(requests)} requests")
    return results


cdef uint8_t kind_of(Request request) noexcept:
    if type(request) is Query:
        return tag.ITEM_QUERY
    return tag.ITEM_ADMIT if type(request) is Admit else tag.ITEM_RECORD


cdef str new_request_id():
    return urandom(16).hex()  # unlike `random`, never repeated by a seed or a fork


cdef int write_request(Buffer out, Request request) except -1:
    cdef size_t start = out.length
    write_text(out, tag.TOOLSET, request.toolset)
    write_text(out, tag.CONVERSATION, request.conversation)
    if type(request) is Query:
        write_number(out, tag.QUERY_EXPLAIN, (<Query>request).explain)
        return write_text(out, tag.QUERY_CONTEXT, request.context)
    if type(request) is Admit:
        return write_admit(out, <Admit>request)
    return write_record(out, <Record?>request, start)


cdef int write_admit(Buffer out, Admit admit) except -1:
    for call in admit.calls:
        write_call(out, tag.ADMIT_CALL, call)
    write_text(out, tag.ADMIT_REQUEST_ID, admit.request_id or new_request_id())
    write_number(out, tag.ADMIT_DRY_RUN, admit.dry_run)
    return write_text(out, tag.ADMIT_CONTEXT, admit.context)


cdef int write_record(Buffer out, Record record, size_t start) except -1:
    if type(record.subject) is Call:
        write_call(out, tag.RECORD_CALL, record.subject)
        write_text(out, tag.RECORD_REQUEST_ID, record.request_id or new_request_id())
    else:
        write_text(out, tag.RECORD_RUN, record.subject)  # twice is harmless, so it needs no id
        write_text(out, tag.RECORD_REQUEST_ID, record.request_id)
    write_number(out, tag.RECORD_OUTCOME, record.outcome)
    cdef size_t outcome_only = out.length
    write_text(out, tag.RECORD_CONTEXT, record.context)
    write_text(out, tag.RECORD_ARGUMENTS, record.arguments)
    write_text(out, tag.RECORD_VALIDATED, record.validated)
    write_number(out, tag.RECORD_TOOL_ERROR, record.tool_error)
    write_optional_text(out, tag.RECORD_RESULT, record.result)
    if out.length - start > MAX_REQUEST_BYTES:
        out.length = outcome_only  # it must arrive; a rule that reads the rest then gives an error
    return 0


cdef int write_call(Buffer out, uint8_t field, Call call) except -1:
    cdef size_t start = open_message(out, field)
    write_text(out, tag.CALL_TOOL, call.tool)
    write_text(out, tag.CALL_ARGUMENTS, call.arguments)
    write_number(out, tag.CALL_APPROVED, call.approved)
    write_text(out, tag.CALL_VALIDATED, call.validated)
    write_text(out, tag.CALL_APPROVER, call.approver)
    write_text(out, tag.CALL_APPROVAL, call.approval)
    write_text(out, tag.CALL_SCHEMA, call.schema)
    return close_message(out, start)


cdef object read_answer(Request request, Span message):
    if type(request) is Query:
        return read_listing(message)
    if type(request) is Admit:
        return read_verdicts(message, len((<Admit>request).calls))
    return read_recorded(message)


cdef object read_result(Request request, Span message):
    cdef Field field
    while next_field(&message, &field):
        if field.tag == kind_of(request):
            return read_answer(request, field.body)
        if field.tag == tag.ITEM_ERROR:
            return read_error(field.body)
    raise Internal("a batch's result is not of its request's kind")


cdef object read_error(Span message):
    cdef Field field
    code, text = 0, ""
    while next_field(&message, &field):
        if field.tag == tag.ERROR_CODE:
            code = <int32_t>field.number
        elif field.tag == tag.ERROR_MESSAGE:
            text = text_of(&field)
    return error_of(code, text)


cdef object read_listing(Span message):
    cdef Field field
    cdef list available = [], hidden = [], unfinished = [], withheld = []
    revision, unlisted_allowed, user_event = "", False, ""
    while next_field(&message, &field):
        if field.tag == tag.LISTING_AVAILABLE:
            available.append(text_of(&field))
        elif field.tag == tag.LISTING_HIDDEN:
            hidden.append(read_verdict(field.body))
        elif field.tag == tag.LISTING_UNFINISHED:
            unfinished.append(text_of(&field))
        elif field.tag == tag.LISTING_REVISION:
            revision = text_of(&field)
        elif field.tag == tag.LISTING_UNLISTED_ALLOWED:
            unlisted_allowed = field.number != 0
        elif field.tag == tag.LISTING_WITHHELD:
            withheld.append(text_of(&field))
        elif field.tag == tag.LISTING_USER_EVENT:
            user_event = text_of(&field)
    return Listing(available, hidden, unfinished, revision, unlisted_allowed, withheld, user_event)


cdef list read_verdicts(Span message, Py_ssize_t calls):
    cdef Field field
    cdef list verdicts = []
    while next_field(&message, &field):
        if field.tag == tag.ADMITTED_VERDICT:
            verdicts.append(read_verdict(field.body))
    if len(verdicts) != calls:
        raise Internal(f"{len(verdicts)} verdicts came back for {calls} calls")
    return verdicts


cdef object read_verdict(Span message):
    cdef Field field
    cdef bint allowed = False, replayed = False, wants_result = False
    cdef list tools = []
    tool = run = text = rule = duplicate_of = cause = ""
    reason = result = None
    while next_field(&message, &field):
        if field.tag == tag.VERDICT_TOOL:
            tool = text_of(&field)
        elif field.tag == tag.VERDICT_ALLOWED:
            allowed = field.number != 0
        elif field.tag == tag.VERDICT_RUN:
            run = text_of(&field)
        elif field.tag == tag.VERDICT_REASON:
            reason = REASONS.get(<int32_t>field.number)
        elif field.tag == tag.VERDICT_TOOLS:
            tools.append(text_of(&field))
        elif field.tag == tag.VERDICT_MESSAGE:
            text = text_of(&field)
        elif field.tag == tag.VERDICT_REPLAYED:
            replayed = field.number != 0
        elif field.tag == tag.VERDICT_RULE:
            rule = text_of(&field)
        elif field.tag == tag.VERDICT_WANTS_RESULT:
            wants_result = field.number != 0
        elif field.tag == tag.VERDICT_DUPLICATE_OF:
            duplicate_of = text_of(&field)
        elif field.tag == tag.VERDICT_RESULT:
            result = text_of(&field)
        elif field.tag == tag.VERDICT_CAUSE:
            cause = text_of(&field)
    return Verdict(
        tool, allowed, run, reason, tuple(tools), text, replayed,
        rule, wants_result, duplicate_of, result, cause,
    )


cdef object read_recorded(Span message):
    cdef Field field
    cdef list warnings = []
    run, violation, outcome = "", None, None
    while next_field(&message, &field):
        if field.tag == tag.RECORDED_RUN:
            run = text_of(&field)
        elif field.tag == tag.RECORDED_VIOLATION:
            violation = read_verdict(field.body)
        elif field.tag == tag.RECORDED_WARNINGS:
            warnings.append(text_of(&field))
        elif field.tag == tag.RECORDED_OUTCOME:
            outcome = OUTCOMES.get(<int32_t>field.number)
    return Recorded(run, violation, tuple(warnings), outcome)
