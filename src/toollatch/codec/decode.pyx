"""Requests, from the bytes of their messages in latch.proto."""

cdef Py_ssize_t MAX_CALLS = bounds.MAX_CALLS
cdef object UNSET = msgspec.UNSET

cdef str last_toolset = ""


cdef inline str toolset_in(const Field* field):
    """Most requests name the same toolset as the last, whose string is already made and hashed."""
    global last_toolset
    cdef Py_ssize_t length
    cdef const char* last = PyUnicode_AsUTF8AndSize(last_toolset, &length)
    if length != field.body.end - field.body.at or memcmp(last, field.body.at, length) != 0:
        last_toolset = text_of(field)
    return last_toolset


cdef Query read_query(Span message):
    cdef Field field
    toolset, conversation, explain, context = "", "", False, None
    while next_field(&message, &field):
        if field.tag == tag.TOOLSET:
            toolset = toolset_in(&field)
        elif field.tag == tag.CONVERSATION:
            conversation = text_of(&field)
        elif field.tag == tag.QUERY_EXPLAIN:
            explain = field.number != 0
        elif field.tag == tag.QUERY_CONTEXT:
            context = text_of(&field)
    return Query(toolset, conversation, explain, context)


cdef Admit read_admit(Span message):
    cdef Field field
    cdef list calls = []
    toolset, conversation, request_id, dry_run, context = "", "", "", False, None
    while next_field(&message, &field):
        if field.tag == tag.TOOLSET:
            toolset = toolset_in(&field)
        elif field.tag == tag.CONVERSATION:
            conversation = text_of(&field)
        elif field.tag == tag.ADMIT_CALL:
            check_count(len(calls) + 1)
            calls.append(read_call(field.body))
        elif field.tag == tag.ADMIT_REQUEST_ID:
            request_id = text_of(&field)
        elif field.tag == tag.ADMIT_DRY_RUN:
            dry_run = field.number != 0
        elif field.tag == tag.ADMIT_CONTEXT:
            context = text_of(&field)
    return Admit(toolset, conversation, calls, request_id, dry_run, context)


cdef Call read_call(Span message):
    cdef Field field
    tool, arguments, approved, validated = "", "", False, None
    approver, approval, schema = "", "", None
    while next_field(&message, &field):
        if field.tag == tag.CALL_TOOL:
            tool = text_of(&field)
        elif field.tag == tag.CALL_ARGUMENTS:
            arguments = text_of(&field)
        elif field.tag == tag.CALL_APPROVED:
            approved = field.number != 0
        elif field.tag == tag.CALL_VALIDATED:
            validated = text_of(&field)
        elif field.tag == tag.CALL_APPROVER:
            approver = text_of(&field)
        elif field.tag == tag.CALL_APPROVAL:
            approval = text_of(&field)
        elif field.tag == tag.CALL_SCHEMA:
            schema = text_of(&field)
    return Call(tool, arguments, approved, validated, approver, approval, schema)


cdef Record read_record(Span message):
    cdef Span whole = message
    cdef Field field
    cdef int32_t outcome = 0
    cdef bint tool_error = False
    cdef bytes call
    toolset, conversation, request_id, subject = "", "", "", ""
    context, result, arguments, validated = None, UNSET, None, None
    while next_field(&message, &field):
        if field.tag == tag.TOOLSET:
            toolset = toolset_in(&field)
        elif field.tag == tag.CONVERSATION:
            conversation = text_of(&field)
        elif field.tag == tag.RECORD_RUN:
            subject = text_of(&field)
        elif field.tag == tag.RECORD_CALL:
            subject = None
        elif field.tag == tag.RECORD_OUTCOME:
            outcome = <int32_t>field.number
        elif field.tag == tag.RECORD_REQUEST_ID:
            request_id = text_of(&field)
        elif field.tag == tag.RECORD_CONTEXT:
            context = text_of(&field)
        elif field.tag == tag.RECORD_RESULT:
            result = text_of(&field)
        elif field.tag == tag.RECORD_ARGUMENTS:
            arguments = text_of(&field)
        elif field.tag == tag.RECORD_VALIDATED:
            validated = text_of(&field)
        elif field.tag == tag.RECORD_TOOL_ERROR:
            tool_error = field.number != 0
    if subject is None:
        call = merged_choice(whole, tag.RECORD_RUN, tag.RECORD_CALL)
        subject = read_call(span_of(call))
    return Record(
        toolset, conversation, subject, outcome, request_id,
        context, result, arguments, validated, tool_error,
    )


cdef list read_batch(Span message):
    """Each operation's request or, if that one is not valid, its error."""
    cdef Field field
    cdef list requests = []
    cdef Py_ssize_t count = 0
    while next_field(&message, &field):
        if field.tag != tag.BATCH_ITEM:
            continue
        try:
            request = read_operation(field.body)
        except TooMany:
            raise
        except InvalidArgument as error:
            request = error
        count += max(1, len((<Admit>request).calls)) if type(request) is Admit else 1
        check_count(count)
        requests.append(request)
    check_calls(calls_in(requests))
    return requests


cdef tuple calls_in(list requests):
    cdef list calls = []
    for request in requests:
        if type(request) is Admit:
            calls += (<Admit>request).calls
        elif type(request) is Record and type((<Record>request).subject) is Call:
            calls.append((<Record>request).subject)
    return tuple(calls)


cdef object read_operation(Span message):
    cdef Span whole = message
    cdef Field field, chosen
    cdef int parts = 0
    cdef bytes merged
    while next_field(&message, &field):
        if field.tag in (tag.ITEM_QUERY, tag.ITEM_ADMIT, tag.ITEM_RECORD):
            chosen = field
            parts += 1
    if parts == 0:
        raise InvalidArgument("the operation is empty: give it a query, an admit or a record")
    if parts > 1:
        merged = merged_choice(whole, tag.ITEM_QUERY, tag.ITEM_RECORD)
        chosen.body = span_of(merged)
    if chosen.tag == tag.ITEM_QUERY:
        return read_query(chosen.body)
    return read_admit(chosen.body) if chosen.tag == tag.ITEM_ADMIT else read_record(chosen.body)


cdef Span peek_conversation_id(Span message, bint* writing) except *:
    """A guess from a request's first fields: its conversation's id, and whether it writes."""
    cdef Span id = Span(NULL, NULL)
    cdef Field field
    for _ in range(3):
        if not next_field(&message, &field):
            break
        if field.tag == tag.CONVERSATION:
            id = field.body
        writing[0] |= field.tag in (tag.ADMIT_CALL, tag.RECORD_CALL)  # or a run
    return id


cdef bytes merged_choice(Span message, uint32_t first_tag, uint32_t last_tag):
    """The body of a oneof: its last member wins, and that member's parts join up."""
    cdef Field field
    cdef uint32_t chosen = 0
    cdef list parts = []
    while next_field(&message, &field):
        if first_tag <= field.tag <= last_tag and field.tag & 7 == SIZED:
            if field.tag != chosen:
                chosen, parts = field.tag, []
            if field.body.at != field.body.end:
                parts.append((<const char*>field.body.at)[:field.body.end - field.body.at])
    return b"".join(parts)


class TooMany(InvalidArgument):
    """Fails a whole batch, not only the operation that it is found in."""


cdef inline int check_count(Py_ssize_t count) except -1:
    if count > MAX_CALLS:
        raise TooMany(f"the request has over {MAX_CALLS:,} calls and operations: split it")
    return 0
