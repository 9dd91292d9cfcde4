"""One connection and the requests on it, whatever the protocol."""

import os
import socket
import time
from contextlib import suppress

from libc.errno cimport EAGAIN, EINTR, errno
from libc.stdlib cimport calloc, free
from libc.string cimport memmove

from toollatch.codec.sockets cimport recv, send
from toollatch.client._client cimport extend

from bench.load.script import LoadError

cdef size_t READ_SIZE = 256 << 10


cdef class Request:
    """One request in flight, used again and again. The generator owns it; it owns its arrays."""

    def __cinit__(self, Link link, int count):
        self.link = link
        self.count = count
        self.request, self.reply, self.admitted = Buffer(), Buffer(), Buffer()
        self.conversations = <uint32_t*>calloc(count, sizeof(uint32_t))
        self.runs = <Span*>calloc(count, sizeof(Span))
        if self.conversations == NULL or self.runs == NULL:
            raise MemoryError()

    def __dealloc__(self):
        free(self.conversations)
        free(self.runs)


cdef class Link:
    """Owns its socket and its two buffers."""

    def __init__(self, connected):
        connected.setblocking(False)
        self.socket = connected
        self.fd = connected.fileno()
        self.incoming, self.outgoing = Buffer(), Buffer()
        self.answered = []

    def close(self, deadline):
        """Waits for the server to hang up too, so that nothing we sent is still to be read."""
        with self.socket, suppress(OSError):
            self.socket.shutdown(socket.SHUT_WR)
            while (left := deadline - time.monotonic()) > 0:
                self.socket.settimeout(left)
                if not self.socket.recv(READ_SIZE):
                    break

    cdef int receive(self) except -1:
        """Reads once, and adds the requests that are now complete to `answered`."""
        cdef ssize_t count = recv(self.fd, extend(self.incoming, READ_SIZE), READ_SIZE, 0)
        if count == 0:
            raise LoadError("the server closed the connection")
        self.incoming.length -= READ_SIZE - _transferred(count)
        self.consume()

    cdef int flush(self) except -1:
        """Writes once. What the socket does not take stays in `outgoing`."""
        self.needs_flush = False
        self.produce()
        cdef size_t length = self.outgoing.length
        if length:
            discard(self.outgoing, _transferred(send(self.fd, self.outgoing.data, length, 0)))
        if length >= READ_SIZE:  # a protocol may have stopped there
            self.produce()

    cdef char* add_call(self, Request request, bytes template, Span run) except NULL:
        """Adds a call to the request's body. Gives the template's copy, for its blanks."""
        raise NotImplementedError

    cdef int submit(self, Request request) except -1:
        raise NotImplementedError

    cdef int produce(self) except -1:
        """Moves to `outgoing` whatever the protocol has held back."""

    cdef int consume(self) except -1:
        raise NotImplementedError

    cdef Span answers(self, Request request) except *:
        """All of a reply's answers, or raises."""
        raise NotImplementedError

    cdef Span next_answer(self, Request request, Span* unread) except *:
        """Takes one call's answer from the front of a reply."""
        raise NotImplementedError

    cdef Span admitted_run(self, Span answer) except *:
        """The run in a plain yes. Empty for any other answer."""
        raise NotImplementedError

    cdef Span recorded_run(self, Span answer) except *:
        raise NotImplementedError


cdef void discard(Buffer buffer, size_t count) noexcept:
    """Drops bytes from the front."""
    buffer.length -= count
    memmove(buffer.data, buffer.data + count, buffer.length)


cdef ssize_t _transferred(ssize_t result) except -1:
    if result >= 0:
        return result
    if errno == EAGAIN or errno == EINTR:
        return 0
    raise LoadError(f"the connection failed: {os.strerror(errno)}")
