"""Unary gRPC calls to the sidecar, on the session that the Python client uses."""

cimport cython
from libc.stdint cimport INT32_MAX, int64_t, uint32_t, uint8_t  # no-cython-lint
from libc.string cimport memcpy  # no-cython-lint

from toollatch.client._client cimport Buffer, append, extend
from toollatch.codec._codec cimport Field, Span, encode_varint, next_field

from bench.load.link cimport KINDS, QUERY, RECORD, Link, Request, size_of

from bench.load.script import LoadError
from toollatch import errors  # no-cython-lint
from toollatch.codec._http2 import library_missing  # no-cython-lint
from toollatch.codec.paths import LATCH
from toollatch.errors import CANCELLED, CallFailed  # no-cython-lint

# These use the imports above that the linter is told to pass over.
include "toollatch/codec/framing.pyx"
include "toollatch/client/session.pyx"

cdef enum:
    BATCH = KINDS  # the last of PATHS

cdef enum:  # tags in latch.proto: a field's number times eight, plus 2 if it has a length
    BATCH_ITEM = 1 * 8 + 2
    ITEM_QUERY = 1 * 8 + 2
    ITEM_ADMIT = 2 * 8 + 2
    ITEM_RECORD = 3 * 8 + 2
    RECORD_RUN = 3 * 8 + 2
    ADMITTED_VERDICT = 1 * 8 + 2
    VERDICT_TOOL = 1 * 8 + 2
    VERDICT_ALLOWED = 2 * 8
    VERDICT_RUN = 3 * 8 + 2
    VERDICT_KEY = 13 * 8 + 2
    RECORDED_RUN = 1 * 8 + 2
    RECORDED_OUTCOME = 4 * 8

cdef tuple PATHS = tuple(
    f"{LATCH}{method}".encode()
    for method in ("Query", "Admit", "Admit", "Record", "Delete", "Batch")
)


@cython.final
cdef class ReusedStream(ClientStream):
    """Carries one `Request` again and again, in that request's own buffers."""

    cdef Request owner

    def __cinit__(self, Request owner):
        self.owner = owner

    cdef int rewind(self) except -1:
        self.request, self.reply = self.owner.request, self.owner.reply
        self.sent = self.reset_code = 0
        self.status = self.http_status = self.details = b""


cdef class GrpcLink(Link):
    """Owns its session, which owns each request while it is in flight."""

    cdef ClientSession session

    def __init__(self, connected, token=None):
        super().__init__(connected)
        try:
            self.session = ClientSession()
        except OSError as error:
            raise LoadError(str(error)) from None
        if token:
            self.session.authorization = f"Bearer {token}".encode()

    cdef char* add_call(self, Request request, bytes template, Span run) except NULL:
        cdef Buffer out = request.request
        cdef size_t size = len(template) + (_sized(size_of(run)) if request.kind == RECORD else 0)
        if not out.length:
            extend(out, PREFIX_BYTES)
        if request.count > 1:
            _begin_field(out, BATCH_ITEM, _sized(size))
            _begin_field(out, _item_tag(request), size)
        cdef size_t start = out.length
        append(out, <const char*>template, len(template))
        if request.kind == RECORD:
            _begin_field(out, RECORD_RUN, size_of(run))
            append(out, run.at, size_of(run))
        return out.data + start

    cdef int submit(self, Request request) except -1:
        if request.stream is None:
            request.stream = ReusedStream(request)
        cdef ReusedStream stream = <ReusedStream>request.stream
        stream.rewind()
        return self.session.submit(stream, PATHS[BATCH if request.count > 1 else request.kind], 0)

    cdef int produce(self) except -1:
        try:
            return self.session.output(self.outgoing)
        except CallFailed as failure:
            raise LoadError(f"the server failed: {failure}") from None

    cdef int consume(self) except -1:
        try:
            self.session.receive(<uint8_t*>self.incoming.data, self.incoming.length)
        except CallFailed as failure:
            raise LoadError(f"the server failed: {failure}") from None
        self.incoming.length = 0
        for stream in self.session.ended:
            self.answered.append((<ReusedStream>stream).owner)
        self.session.ended.clear()

    cdef Span answers(self, Request request) except *:
        cdef const uint8_t* reply = <uint8_t*>request.reply.data
        try:
            (<ReusedStream>request.stream).message()
        except CallFailed as failure:
            raise LoadError(f"a call failed: {failure}") from None
        return Span(reply + PREFIX_BYTES, reply + request.reply.length)

    cdef Span next_answer(self, Request request, Span* unread) except *:
        cdef Field result, answer
        if request.count == 1:
            return unread[0]
        if not (next_field(unread, &result) and result.tag == BATCH_ITEM):
            raise LoadError("a batch's reply has too few results")
        if not (next_field(&result.body, &answer) and answer.tag == _item_tag(request)):
            raise LoadError(f"a call in a batch failed: {request.reply.take()[-200:]}")
        return answer.body

    cdef Span admitted_run(self, Span answer) except *:
        cdef Field verdict, field
        cdef Span run = Span(NULL, NULL)
        cdef bint allowed = False
        if not next_field(&answer, &verdict) or verdict.tag != ADMITTED_VERDICT:
            return run
        while next_field(&verdict.body, &field):
            if field.tag == VERDICT_ALLOWED:
                allowed = field.number
            elif field.tag == VERDICT_RUN:
                run = field.body
            elif field.tag not in (VERDICT_TOOL, VERDICT_KEY):
                return Span(NULL, NULL)
        return run if allowed and answer.at == answer.end else Span(NULL, NULL)

    cdef Span recorded_run(self, Span answer) except *:
        cdef Field field
        cdef Span run = Span(NULL, NULL)
        while next_field(&answer, &field):
            if field.tag == RECORDED_RUN:
                run = field.body
            elif field.tag != RECORDED_OUTCOME:
                return Span(NULL, NULL)
        return run


cdef inline uint8_t _item_tag(Request request) noexcept:
    if request.kind == QUERY:
        return ITEM_QUERY
    return ITEM_RECORD if request.kind == RECORD else ITEM_ADMIT


cdef inline size_t _sized(size_t content) noexcept:
    """The size of a field that holds so many bytes."""
    cdef size_t size = 2 + content
    while content > 0x7f:
        content >>= 7
        size += 1
    return size


cdef inline int _begin_field(Buffer out, uint8_t field, size_t content) except -1:
    cdef uint8_t* head = <uint8_t*>extend(out, _sized(content) - content)
    head[0] = field
    encode_varint(head + 1, content)
    return 0
