"""Keeps requests in flight, checks every answer and times it. The same for every protocol."""

import secrets
import time
from collections import deque

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport UINT64_MAX, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcmp
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from toollatch.codec.sockets cimport POLLIN, POLLOUT, poll, pollfd
from toollatch.codec._codec cimport Span, span_of

from bench.load.histogram cimport Histogram
from bench.load.link cimport ADMIT, DELETE, QUERY, RECORD, REPEAT, Kind, Link, Request, size_of

from bench.load.script import (
    CONVERSATION_BLANK,
    KEY_BLANK,
    SERIAL_BLANK,
    LoadError,
    Result,
    WrongAnswer,
)

cdef uint64_t SECOND = 1_000_000_000
cdef uint64_t MILLISECOND = 1_000_000


@cython.final
cdef class Template:
    """An encoded call, with blanks for the conversation and for what makes the call unique."""

    cdef bytes text
    cdef Py_ssize_t conversation, key, first_serial, last_serial

    def __cinit__(self, bytes text):
        self.text = text
        self.conversation = text.index(CONVERSATION_BLANK.encode())
        self.key = text.find(KEY_BLANK.encode())
        self.first_serial = text.find(SERIAL_BLANK.encode())
        self.last_serial = text.rfind(SERIAL_BLANK.encode())

    cdef void fill(self, char* copy, uint32_t conversation, uint32_t key, uint64_t serial) noexcept:
        _write_hex(copy + self.conversation, 8, conversation)
        if self.key >= 0:
            _write_hex(copy + self.key, 8, key)
        if self.first_serial >= 0:
            _write_hex(copy + self.first_serial, 16, serial)
            _write_hex(copy + self.last_serial, 16, serial)


@cython.final
cdef class Generator:
    """Owns its links. After an error it can only be closed."""

    cdef object script
    cdef list templates, links, requests, unflushed
    cdef list right_answers  # to Query by history, then to a repeat; None until one is judged
    cdef object idle
    cdef pollfd* watched
    cdef uint32_t conversations, histories, keys
    cdef uint64_t random, serial, patience

    # The current run.
    cdef uint64_t end, steps, calls
    cdef double next_due, interval  # nanoseconds; no interval means full speed
    cdef uint32_t queries, pairs, repeats  # weights
    cdef bint deleting
    cdef Py_ssize_t in_flight
    cdef Histogram latencies

    def __cinit__(
        self, script, links, int depth=1, int batch=1, double patience=30, bint sticky=False
    ):
        """With `sticky`, each link has a share of the conversations to itself."""
        cdef Link link
        self.script = script
        self.templates = [Template(text) for text in script.templates]
        self.conversations, self.histories = script.conversations, script.histories
        self.keys = script.keys
        self.right_answers = [None] * (self.histories + 1)
        self.links = list(links)
        for number, link in enumerate(self.links):
            link.conversations = max(1, self.conversations // (len(self.links) if sticky else 1))
            link.first_conversation = number * link.conversations % self.conversations
        self.requests = [Request(link, batch) for _ in range(depth) for link in self.links]
        self.idle = deque(self.requests)
        self.unflushed = []
        self.patience = <uint64_t>(patience * SECOND)
        self.random = secrets.randbits(64) | 1
        self.serial = secrets.randbits(63)
        self.watched = <pollfd*>calloc(len(self.links), sizeof(pollfd))
        if self.watched == NULL:
            raise MemoryError()

    def __dealloc__(self):
        free(self.watched)

    def close(self):
        deadline = time.monotonic() + min(2, self.patience / SECOND)
        for link in self.links:
            link.close(deadline)

    def run(self, double seconds, mix, rate=None):
        """Starts steps for so long, at `rate` calls a second or at full speed."""
        if not 0 < seconds < 1e6:
            raise LoadError(f"a run cannot last {seconds} seconds")
        self.queries, self.pairs, self.repeats = mix
        self.interval = SECOND / rate if rate else 0
        self.deleting = False
        cdef uint64_t start = _now()
        self._drive(start, start + <uint64_t>(seconds * SECOND))
        return Result(
            seconds=(max(_now(), self.end) - start) / SECOND,
            steps=self.steps,
            calls=self.calls,
            unsent=max(0, int((self.end - self.next_due) / self.interval)) if rate else 0,
            latencies=self.latencies,
            steps_by_link=[(<Link>link).steps for link in self.links],
        )

    def delete_conversations(self):
        self.interval = 0
        self.deleting = True
        self._drive(_now(), UINT64_MAX)

    cdef int _drive(self, uint64_t start, uint64_t end) except -1:
        cdef uint64_t now, last_answer = start, answers
        cdef Py_ssize_t i
        self.next_due, self.end = start, end
        self.steps = self.calls = 0
        self.latencies = Histogram()
        for link in self.links:
            (<Link>link).steps = 0
        while True:
            PyErr_CheckSignals()
            self._start_due_steps()
            now = _now()
            if not self.in_flight:
                if now >= self.end or self.next_due >= self.end:
                    return 0
                last_answer = now
            elif now - last_answer > self.patience:
                raise LoadError(f"no answer came for {self.patience / SECOND:g} s")
            answers = self.latencies.count
            if self._wait(now) > 0:
                for i in range(len(self.links)):
                    if self.watched[i].revents:
                        self._serve(self.links[i])
            if self.latencies.count != answers:
                last_answer = now

    cdef int _wait(self, uint64_t now) except -2:
        cdef Link link
        cdef Py_ssize_t i
        cdef int milliseconds = 100
        for i, link in enumerate(self.links):
            self.watched[i] = pollfd(link.fd, POLLIN | (POLLOUT if link.outgoing.length else 0), 0)
        if self.interval and self.idle and self.next_due < self.end:
            # Rounded down, so the last millisecond is spun: a late start would count as latency.
            milliseconds = <int>min(100.0, max(0.0, self.next_due - now) / MILLISECOND)
        return poll(self.watched, len(self.links), milliseconds)

    cdef int _serve(self, Link link) except -1:
        cdef Request request
        link.receive()
        cdef uint64_t now = _now()
        for request in link.answered:
            self._settle(request, now)
        del link.answered[:]
        self._flush_soon(link)
        self._start_due_steps()

    cdef int _start_due_steps(self) except -1:
        cdef uint64_t now = _now()
        cdef Request request
        cdef Link link
        while self.in_flight < len(self.requests) and self.next_due <= now < self.end:
            request = self.idle.popleft()
            self._choose_step(request)
            self._send(request, <uint64_t>self.next_due if self.interval else now)
            self.next_due += self.interval * request.count * (2 if request.kind == ADMIT else 1)
            self.steps += request.count
            request.link.steps += request.count
            self.in_flight += 1
        for link in self.unflushed:
            link.flush()
        del self.unflushed[:]

    cdef void _choose_step(self, Request request) noexcept:
        cdef uint32_t draw
        cdef int i
        if self.deleting:
            request.kind = DELETE
            request.conversations[0] = self.steps
            if self.steps + 1 == self.conversations:
                self.end = 0
            return
        draw = self._random_below(self.queries + self.pairs + self.repeats)
        if draw < self.queries:
            request.kind = QUERY
        else:
            request.kind = ADMIT if draw < self.queries + self.pairs else REPEAT
        for i in range(request.count):
            request.conversations[i] = self._random_below(request.link.conversations)
            request.conversations[i] += request.link.first_conversation

    cdef int _send(self, Request request, uint64_t due) except -1:
        cdef Template template = self.templates[request.kind]
        cdef int i
        request.due = due
        request.request.clear()
        request.reply.clear()
        request.progress = 0
        for i in range(request.count):
            self.serial += 1
            template.fill(
                request.link.add_call(request, template.text, request.runs[i]),
                request.conversations[i],
                self._random_below(self.keys),
                self.serial,
            )
        request.link.submit(request)
        self._flush_soon(request.link)

    cdef int _flush_soon(self, Link link) except -1:
        if not link.needs_flush:
            link.needs_flush = True
            self.unflushed.append(link)

    cdef int _settle(self, Request request, uint64_t now) except -1:
        cdef Span unread = request.link.answers(request)
        cdef int i
        for i in range(request.count):
            self._check(request, i, request.link.next_answer(request, &unread))
        self.latencies.add(now - request.due)
        self.calls += request.count
        if request.kind == ADMIT:
            request.kind = RECORD
            request.admitted, request.reply = request.reply, request.admitted
            self._send(request, now)
        else:
            self.idle.append(request)
            self.in_flight -= 1

    cdef int _check(self, Request request, int call, Span answer) except -1:
        cdef Kind kind = request.kind
        if kind == QUERY:
            self._check_fixed(request.conversations[call] % self.histories, answer)
        elif kind == REPEAT:
            self._check_fixed(self.histories, answer)
        elif kind == ADMIT:
            request.runs[call] = request.link.admitted_run(answer)
            if not size_of(request.runs[call]):
                raise WrongAnswer(f"a new call was not admitted: {answer.at[:size_of(answer)]}")
        elif kind == RECORD and not _equal(request.link.recorded_run(answer), request.runs[call]):
            raise WrongAnswer(f"Record did not confirm its run: {answer.at[:size_of(answer)]}")

    cdef int _check_fixed(self, uint32_t index, Span answer) except -1:
        """Python judges an answer once. After that, the same bytes need only a comparison."""
        cdef bytes right = self.right_answers[index]
        if right is not None and _equal(answer, span_of(right)):
            return 0
        right = answer.at[:size_of(answer)]
        if index == self.histories:
            self.script.check_repeat(right)
        else:
            self.script.check_query(index, right)
        self.right_answers[index] = right

    cdef inline uint32_t _random_below(self, uint32_t limit) noexcept:
        self.random ^= self.random << 13  # xorshift64
        self.random ^= self.random >> 7
        self.random ^= self.random << 17
        return (self.random >> 32) * limit >> 32


cdef inline bint _equal(Span a, Span b) noexcept:
    return size_of(a) == size_of(b) and memcmp(a.at, b.at, size_of(a)) == 0


cdef inline void _write_hex(char* out, int digits, uint64_t value) noexcept:
    cdef const char* alphabet = b"0123456789abcdef"
    cdef int i
    for i in range(digits):
        out[digits - 1 - i] = alphabet[value >> 4 * i & 15]


cdef inline uint64_t _now() noexcept:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return now.tv_sec * SECOND + now.tv_nsec
