"""Valkey's protocol, for the Lua peer, whose every answer is one string. A batch is a pipeline."""

from collections import deque

from libc.stdint cimport uint8_t
from libc.stdio cimport snprintf
from libc.stdlib cimport strtoul
from libc.string cimport memchr

from toollatch.codec._codec cimport Span
from toollatch.client._client cimport Buffer, append

from bench.load.link cimport RECORD, Link, Request, discard, size_of

from bench.load.script import LoadError


cdef class RespLink(Link):
    """Owns the queue of its requests in flight, in the order that they were sent."""

    cdef object waiting

    def __cinit__(self):
        self.waiting = deque()

    cdef char* add_call(self, Request request, bytes template, Span run) except NULL:
        cdef char[24] line
        cdef size_t start = self.outgoing.length
        append(self.outgoing, <const char*>template, len(template))
        if request.kind == RECORD:
            append(self.outgoing, line, snprintf(line, sizeof(line), "$%zu\r\n", size_of(run)))
            append(self.outgoing, run.at, size_of(run))
            append(self.outgoing, <const char*>"\r\n", 2)
        return self.outgoing.data + start

    cdef int submit(self, Request request) except -1:
        self.waiting.append(request)

    cdef int consume(self) except -1:
        cdef Span unread = _span(self.incoming)
        cdef const uint8_t* start = unread.at
        cdef Request request
        while _take_string(&unread).at != NULL:
            request = self.waiting[0]
            append(request.reply, start, unread.at - start)
            start = unread.at
            request.progress += 1
            if request.progress == <size_t>request.count:
                self.answered.append(self.waiting.popleft())
        discard(self.incoming, self.incoming.length - size_of(unread))

    cdef Span answers(self, Request request) except *:
        return _span(request.reply)

    cdef Span next_answer(self, Request request, Span* unread) except *:
        return _take_string(unread)

    cdef Span admitted_run(self, Span answer) except *:
        if size_of(answer) and answer.at[0] == c"+":
            return Span(answer.at + 1, answer.end)
        return Span(NULL, NULL)

    cdef Span recorded_run(self, Span answer) except *:
        return answer


cdef inline Span _span(Buffer buffer) noexcept:
    return Span(<uint8_t*>buffer.data, <uint8_t*>buffer.data + buffer.length)


cdef Span _take_string(Span* unread) except *:
    """It is at NULL until the whole string has come."""
    cdef const uint8_t* line_end = <const uint8_t*>memchr(unread.at, c"\n", size_of(unread[0]))
    if line_end == NULL:
        return Span(NULL, NULL)
    if unread.at[0] != c"$" or unread.at[1] == c"-":
        raise LoadError(f"the server answered {unread.at[:line_end - unread.at]!r}")
    cdef size_t size = strtoul(<const char*>unread.at + 1, NULL, 10)
    if size + 3 > <size_t>(unread.end - line_end):
        return Span(NULL, NULL)
    unread.at = line_end + size + 3
    return Span(line_end + 1, line_end + 1 + size)
