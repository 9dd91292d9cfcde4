"""Protobuf's wire format, for the four methods that every agent step calls.

The protobuf library takes longer to make and read their Python objects than the core takes to
decide, so they go straight between bytes and requests. The tests hold this to that library.
"""

cdef enum:
    MAX_VARINT_BYTES = 10
    MAX_GROUP_DEPTH = 100


cdef bint next_field(Span* message, Field* field) except -1:
    """Reads one field; false at the end of the message."""
    if message.at == message.end:
        return False
    read_field(message, field, 0)
    check(field.tag & 7 != GROUP_END)
    return True


cdef str text_of(const Field* field):
    cdef Span text = field.body
    try:
        return PyUnicode_DecodeUTF8(<const char*>text.at, text.end - text.at, NULL)
    except UnicodeDecodeError:
        raise InvalidArgument("a string in the message is not UTF-8") from None


cdef int read_field(Span* message, Field* field, int depth) except -1:
    cdef uint64_t tag = read_varint(message)
    cdef int kind = tag & 7
    cdef Field inner
    check(8 <= tag <= UINT32_MAX and kind <= FIXED_32)
    field.tag = tag
    if kind == SIZED:
        field.body = take(message, read_varint(message))
    elif kind == NUMBER:
        field.number = read_varint(message)
    elif kind == GROUP_START:
        check(depth < MAX_GROUP_DEPTH)
        inner.tag = 0
        while inner.tag & 7 != GROUP_END:
            read_field(message, &inner, depth + 1)
        check(inner.tag == tag + 1)
    elif kind != GROUP_END:
        take(message, 8 if kind == FIXED_64 else 4)
    return 0


cdef inline uint64_t read_varint(Span* message) except? 0:
    cdef uint64_t number = 0
    cdef int shift = 0
    while True:
        check(message.at < message.end and shift < 7 * MAX_VARINT_BYTES)
        number |= <uint64_t>(message.at[0] & 0x7F) << shift
        message.at += 1
        if message.at[-1] < 0x80:
            return number
        shift += 7


cdef inline Span take(Span* message, uint64_t count) except *:
    check(count <= <uint64_t>(message.end - message.at))
    message.at += count
    return Span(message.at - count, message.at)


cdef inline int check(bint sound) except -1:
    if not sound:
        raise InvalidArgument("the request is not a valid protobuf message: use generated stubs")
    return 0


cdef int write_varint(Buffer out, uint64_t number) except -1:
    cdef uint8_t[MAX_VARINT_BYTES] encoded
    return append(out, encoded, encode_varint(encoded, number))


cdef int close_message(Buffer out, size_t start) except -1:
    """Puts the length before all that has been written since `open_message`."""
    cdef uint8_t[MAX_VARINT_BYTES] encoded
    cdef size_t length = out.length - start
    cdef size_t width = encode_varint(encoded, length)
    if width != 2:
        extend(out, width)
        memmove(out.data + start - 2 + width, out.data + start, length)
        out.length -= 2
    memcpy(out.data + start - 2, encoded, width)
    return 0


cdef size_t encode_varint(uint8_t* encoded, uint64_t number) noexcept:
    cdef size_t width = 0
    while number >= 0x80:
        encoded[width] = number | 0x80
        number >>= 7
        width += 1
    encoded[width] = number
    return width + 1
