"""Requests, from the bytes of their messages in latch.proto."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcmp

from toollatch.core.call cimport Call
from toollatch.codec.wire cimport NUMBER, SIZED, Field, next_field, span_of, text_of

import msgspec

from toollatch import bounds
from toollatch.errors import InvalidArgument

cdef Py_ssize_t MAX_CALLS = bounds.MAX_CALLS
cdef object UNSET = msgspec.UNSET

cdef enum:
    TOOLSET = 1 * 8 + SIZED
    CONVERSATION = 2 * 8 + SIZED

    QUERY_EXPLAIN = 3 * 8 + NUMBER
    QUERY_CONTEXT = 4 * 8 + SIZED

    ADMIT_CALL = 3 * 8 + SIZED
    ADMIT_REQUEST_ID = 4 * 8 + SIZED
    ADMIT_DRY_RUN = 5 * 8 + NUMBER
    ADMIT_CONTEXT = 6 * 8 + SIZED

    CALL_TOOL = 1 * 8 + SIZED
    CALL_ARGUMENTS = 2 * 8 + SIZED
    CALL_APPROVED = 3 * 8 + NUMBER
    CALL_VALIDATED = 4 * 8 + SIZED
    CALL_APPROVER = 5 * 8 + SIZED

    RECORD_RUN = 3 * 8 + SIZED
    RECORD_CALL = 4 * 8 + SIZED
    RECORD_OUTCOME = 5 * 8 + NUMBER
    RECORD_REQUEST_ID = 6 * 8 + SIZED
    RECORD_CONTEXT = 7 * 8 + SIZED
    RECORD_RESULT = 8 * 8 + SIZED
    RECORD_ARGUMENTS = 9 * 8 + SIZED
    RECORD_VALIDATED = 10 * 8 + SIZED

    BATCH_OPERATION = 1 * 8 + SIZED

    OPERATION_QUERY = 1 * 8 + SIZED
    OPERATION_ADMIT = 2 * 8 + SIZED
    OPERATION_RECORD = 3 * 8 + SIZED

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
        if field.tag == TOOLSET:
            toolset = toolset_in(&field)
        elif field.tag == CONVERSATION:
            conversation = text_of(&field)
        elif field.tag == QUERY_EXPLAIN:
            explain = field.number != 0
        elif field.tag == QUERY_CONTEXT:
            context = text_of(&field)
    return Query(toolset, conversation, explain, context)


cdef Admit read_admit(Span message):
    cdef Field field
    cdef list calls = []
    toolset, conversation, request_id, dry_run, context = "", "", "", False, None
    while next_field(&message, &field):
        if field.tag == TOOLSET:
            toolset = toolset_in(&field)
        elif field.tag == CONVERSATION:
            conversation = text_of(&field)
        elif field.tag == ADMIT_CALL:
            check_count(len(calls) + 1)
            calls.append(read_call(field.body))
        elif field.tag == ADMIT_REQUEST_ID:
            request_id = text_of(&field)
        elif field.tag == ADMIT_DRY_RUN:
            dry_run = field.number != 0
        elif field.tag == ADMIT_CONTEXT:
            context = text_of(&field)
    return Admit(toolset, conversation, calls, request_id, dry_run, context)


cdef Call read_call(Span message):
    cdef Field field
    tool, arguments, approved, validated, approver = "", "", False, None, ""
    while next_field(&message, &field):
        if field.tag == CALL_TOOL:
            tool = text_of(&field)
        elif field.tag == CALL_ARGUMENTS:
            arguments = text_of(&field)
        elif field.tag == CALL_APPROVED:
            approved = field.number != 0
        elif field.tag == CALL_VALIDATED:
            validated = text_of(&field)
        elif field.tag == CALL_APPROVER:
            approver = text_of(&field)
    return Call(tool, arguments, approved, validated, approver)


cdef Record read_record(Span message):
    cdef Span whole = message
    cdef Field field
    cdef int32_t outcome = 0
    cdef bytes call
    toolset, conversation, request_id, subject = "", "", "", ""
    context, result, arguments, validated = None, UNSET, None, None
    while next_field(&message, &field):
        if field.tag == TOOLSET:
            toolset = toolset_in(&field)
        elif field.tag == CONVERSATION:
            conversation = text_of(&field)
        elif field.tag == RECORD_RUN:
            subject = text_of(&field)
        elif field.tag == RECORD_CALL:
            subject = None
        elif field.tag == RECORD_OUTCOME:
            outcome = <int32_t>field.number
        elif field.tag == RECORD_REQUEST_ID:
            request_id = text_of(&field)
        elif field.tag == RECORD_CONTEXT:
            context = text_of(&field)
        elif field.tag == RECORD_RESULT:
            result = text_of(&field)
        elif field.tag == RECORD_ARGUMENTS:
            arguments = text_of(&field)
        elif field.tag == RECORD_VALIDATED:
            validated = text_of(&field)
    if subject is None:
        call = merged_choice(whole, RECORD_RUN, RECORD_CALL)
        subject = read_call(span_of(call))
    return Record(
        toolset, conversation, subject, outcome, request_id, context, result, arguments, validated
    )


cdef list read_batch(Span message):
    """Each operation's request or, if that one is not valid, its error."""
    cdef Field field
    cdef list requests = []
    cdef Py_ssize_t count = 0
    while next_field(&message, &field):
        if field.tag != BATCH_OPERATION:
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
    return requests


cdef object read_operation(Span message):
    cdef Span whole = message
    cdef Field field, chosen
    cdef int parts = 0
    cdef bytes merged
    while next_field(&message, &field):
        if field.tag in (OPERATION_QUERY, OPERATION_ADMIT, OPERATION_RECORD):
            chosen = field
            parts += 1
    if parts == 0:
        raise InvalidArgument("the operation is empty: give it a query, an admit or a record")
    if parts > 1:
        merged = merged_choice(whole, OPERATION_QUERY, OPERATION_RECORD)
        chosen.body = span_of(merged)
    if chosen.tag == OPERATION_QUERY:
        return read_query(chosen.body)
    return read_admit(chosen.body) if chosen.tag == OPERATION_ADMIT else read_record(chosen.body)


cdef Span peek_conversation_id(Span message, bint* writing) except *:
    """A guess from a request's first fields: its conversation's id, and whether it writes."""
    cdef Span id = Span(NULL, NULL)
    cdef Field field
    for _ in range(3):
        if not next_field(&message, &field):
            break
        if field.tag == CONVERSATION:
            id = field.body
        writing[0] |= field.tag in (ADMIT_CALL, RECORD_CALL)  # or RECORD_RUN, with the same tag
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
