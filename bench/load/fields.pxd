# Just enough of protobuf's wire format to wrap a call and to find a run in an answer.

from libc.stdint cimport uint8_t, uint64_t

from bench.load.buffer cimport Buffer, Span


cdef struct Field:
    uint64_t number  # 0 at the end of the message, and for a malformed one
    uint64_t integer
    Span content


cdef inline size_t field_size(size_t content) noexcept:
    cdef size_t size = 2 + content
    while content > 0x7f:
        content >>= 7
        size += 1
    return size


cdef inline int begin_field(Buffer out, int number, size_t content) except -1:
    out.extend(1)[0] = number << 3 | 2
    while content > 0x7f:
        out.extend(1)[0] = content & 0x7f | 0x80
        content >>= 7
    out.extend(1)[0] = content


cdef inline bint take_varint(Span* unread, uint64_t* value) noexcept:
    cdef size_t i
    value[0] = 0
    for i in range(min(unread.size, <size_t>10)):
        value[0] |= <uint64_t>(unread.data[i] & 0x7f) << 7 * i
        if <uint8_t>unread.data[i] < 0x80:
            unread[0] = Span(unread.data + i + 1, unread.size - i - 1)
            return True
    return False


cdef inline Field take_field(Span* unread) noexcept:
    cdef uint64_t tag, value
    if take_varint(unread, &tag) and take_varint(unread, &value):
        if tag & 7 == 0:
            return Field(tag >> 3, value, Span(NULL, 0))
        if tag & 7 == 2 and value <= unread.size:
            unread[0] = Span(unread.data + value, unread.size - value)
            return Field(tag >> 3, 0, Span(unread.data - value, value))
    return Field(0, 0, Span(NULL, 0))
