"""Unary gRPC calls to the sidecar, on the session that the Python client uses."""

from libc.stdint cimport uint8_t

from toollatch.client._client cimport Buffer, ClientSession, append, extend
from toollatch.codec._codec cimport Field, Span, encode_varint, next_field

from bench.load.link cimport KINDS, QUERY, RECORD, Link, Request, size_of

from bench.load.script import LoadError
from toollatch.codec.paths import LATCH
from toollatch.errors import CallFailed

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


cdef class GrpcLink(Link):
    """Owns its session, which owns each request while it is in flight."""

    cdef ClientSession session

    def __init__(self, connected, token=None):
        super().__init__(connected)
        try:
            self.session = ClientSession()
        except OSError as error:
            raise LoadError(str(error)) from None
        self.session.ended = self.answered
        if token:
            self.session.authorization = f"Bearer {token}".encode()

    cdef char* add_call(self, Request request, bytes template, Span run) except NULL:
        cdef Buffer out = request.request
        cdef size_t size = len(template) + (_sized(size_of(run)) if request.kind == RECORD else 0)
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
        return self.session.submit(request, PATHS[BATCH if request.count > 1 else request.kind], 0)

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

    cdef Span answers(self, Request request) except *:
        try:
            return request.message()
        except CallFailed as failure:
            raise LoadError(f"a call failed: {failure}") from None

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
