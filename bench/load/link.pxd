from libc.stdint cimport uint32_t, uint64_t

from toollatch.client._client cimport Buffer
from toollatch.codec._codec cimport Span

cdef enum Kind:  # in the order of a Script's templates
    QUERY
    ADMIT
    REPEAT
    RECORD
    DELETE
    KINDS


cdef class Request:
    cdef Link link
    cdef Buffer request, reply
    cdef object stream  # the link's own, if it needs one for each request
    cdef Kind kind
    cdef int count  # of calls; more than one makes it a batch
    cdef uint64_t due  # nanoseconds
    cdef uint32_t* conversations  # one a call
    cdef Span* runs  # one a call, inside `admitted`
    cdef Buffer admitted  # the reply to the Admit that this Record follows
    cdef size_t progress  # the link's own count, zero when the request is submitted


cdef class Link:
    cdef object socket
    cdef int fd
    cdef Buffer incoming
    cdef Buffer outgoing
    cdef list answered
    cdef bint needs_flush
    cdef uint32_t first_conversation, conversations  # those that it visits
    cdef uint64_t steps  # in the current run

    cdef int receive(self) except -1
    cdef int flush(self) except -1

    # What a protocol provides.
    cdef char* add_call(self, Request request, bytes template, Span run) except NULL
    cdef int submit(self, Request request) except -1
    cdef int produce(self) except -1
    cdef int consume(self) except -1
    cdef Span answers(self, Request request) except *
    cdef Span next_answer(self, Request request, Span* unread) except *
    cdef Span admitted_run(self, Span answer) except *
    cdef Span recorded_run(self, Span answer) except *


cdef void discard(Buffer buffer, size_t count) noexcept


cdef inline size_t size_of(Span span) noexcept:
    return span.end - span.at
