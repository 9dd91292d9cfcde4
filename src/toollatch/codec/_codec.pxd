"""What other extensions can use of this one."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from toollatch.core._core cimport Buffer, Request


cdef struct Span:  # bytes that something else owns
    const uint8_t* at
    const uint8_t* end


cdef struct Field:
    uint32_t tag
    uint64_t number  # its value, if it is a NUMBER
    Span body  # its value, if it is SIZED


cdef bint next_field(Span* message, Field* field) except -1
cdef size_t encode_varint(uint8_t* encoded, uint64_t number) noexcept

cdef Request read_request(type kind, Span message)
cdef list read_batch(Span message)
cdef Span peek_conversation_id(Span message) except *

cdef int write_answer(Buffer out, Request request, object answer) except -1
cdef int write_result(Buffer out, Request request, object answer) except -1
cdef int write_error_result(Buffer out, int code, str message) except -1


cdef inline Span span_of(bytes message) noexcept:
    cdef const uint8_t* at = <const uint8_t*><const char*>message
    return Span(at, at + len(message))
