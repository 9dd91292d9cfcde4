"""Valkey's protocol, for the Lua peer, whose every answer is one string. A batch is a pipeline."""

from collections import deque

from libc.stdio cimport snprintf
from libc.stdlib cimport strtoul
from libc.string cimport memchr

from bench.load.buffer cimport Span
from bench.load.link cimport RECORD, Link, Request

from bench.load.script import LoadError

cdef size_t LENGTH_LINE = 24  # bytes, at most


cdef class RespLink(Link):
    cdef object waiting  # requests, in the order that they were sent

    def __cinit__(self):
        self.waiting = deque()

    cdef char* add_call(self, Request request, bytes template, Span run) except NULL:
        cdef size_t start = self.outgoing.size
        self.outgoing.append(template, len(template))
        if request.kind == RECORD:
            self.outgoing.size += snprintf(
                self.outgoing.reserve(LENGTH_LINE), LENGTH_LINE, "$%zu\r\n", run.size
            )
            self.outgoing.append(run.data, run.size)
            self.outgoing.append("\r\n", 2)
        return self.outgoing.data + start

    cdef int submit(self, Request request) except -1:
        self.waiting.append(request)

    cdef int consume(self) except -1:
        cdef Span unread = Span(self.incoming.data, self.incoming.size)
        cdef const char* start = unread.data
        cdef Request request
        while _take_string(&unread).data != NULL:
            request = self.waiting[0]
            request.reply.append(start, unread.data - start)
            start = unread.data
            request.progress += 1
            if request.progress == <size_t>request.count:
                request.succeeded = True
                self.answered.append(self.waiting.popleft())
        self.incoming.discard(self.incoming.size - unread.size)

    cdef Span next_answer(self, Request request, Span* unread) except *:
        return _take_string(unread)

    cdef Span admitted_run(self, Span answer) except *:
        if answer.size and answer.data[0] == c"+":
            return Span(answer.data + 1, answer.size - 1)
        return Span(NULL, 0)

    cdef Span recorded_run(self, Span answer) except *:
        return answer


cdef Span _take_string(Span* unread) except *:
    """Its data is NULL until the whole string has come."""
    cdef const char* line_end = <const char*>memchr(unread.data, c"\n", unread.size)
    if line_end == NULL:
        return Span(NULL, 0)
    if unread.data[0] != c"$" or unread.data[1] == c"-":
        raise LoadError(f"the server answered {unread.data[:line_end - unread.data]!r}")
    cdef size_t size = strtoul(unread.data + 1, NULL, 10)
    cdef size_t whole = line_end + 1 - unread.data + size + 2
    if whole > unread.size:
        return Span(NULL, 0)
    unread[0] = Span(unread.data + whole, unread.size - whole)
    return Span(line_end + 1, size)
