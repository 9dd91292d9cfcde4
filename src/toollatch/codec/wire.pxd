"""Protobuf's wire format, as much of it as Query, Admit, Record and Batch need."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from toollatch.codec.fields cimport FIXED_32, FIXED_64, GROUP_END, GROUP_START, NUMBER, SIZED
from toollatch.codec.span cimport Span
from toollatch.core._core cimport Buffer, append, extend


cdef struct Field:
    uint32_t tag
    uint64_t number  # its value, if it is a NUMBER
    Span body  # its value, if it is SIZED


cdef bint next_field(Span* message, Field* field) except -1

cdef size_t encode_varint(uint8_t* encoded, uint64_t number) noexcept
cdef int write_varint(Buffer out, uint64_t number) except -1


cdef inline Span span_of(bytes message) noexcept:
    cdef const uint8_t* at = <const uint8_t*><const char*>message
    return Span(at, at + len(message))


cdef inline int write_number(Buffer out, uint8_t tag, uint64_t number) except -1:
    """Leaves out a zero, as proto3 does."""
    if number:
        extend(out, 1)[0] = tag
        write_varint(out, number)
    return 0


cdef inline int write_text(Buffer out, uint8_t tag, str text) except -1:
    """Leaves out empty text, as proto3 does."""
    return write_optional_text(out, tag, text) if text else 0


cdef inline int write_optional_text(Buffer out, uint8_t tag, str text) except -1:
    """Leaves out None, but not empty text."""
    cdef Py_ssize_t length
    cdef const char* utf8
    if text is not None:
        utf8 = PyUnicode_AsUTF8AndSize(text, &length)
        extend(out, 1)[0] = tag
        write_varint(out, length)
        append(out, utf8, length)
    return 0


cdef inline size_t open_message(Buffer out, uint8_t tag) except 0:
    """Starts a nested message, and gives what `close_message` needs."""
    extend(out, 3)[0] = tag  # and the usual two bytes for its length
    return out.length
