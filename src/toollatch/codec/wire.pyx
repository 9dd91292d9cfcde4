"""Protobuf's wire format: tags, varints and lengths."""

cdef enum:  # a tag is a field's number times eight, plus one of these. Proto3 has no groups.
    NUMBER = 0
    FIXED_64 = 1
    SIZED = 2
    FIXED_32 = 5

cdef enum:
    ONE_BYTE = 0x80  # varints below this take no more
    MAX_VARINT_BYTES = 10


cdef inline bint next_field(Span* message, Field* field) except -1:
    """Reads one field; false at the end of the message."""
    cdef const uint8_t* at = message.at
    cdef Py_ssize_t left = message.end - at
    if left == 0:
        return False
    # Most fields are short text: a byte of tag, a byte of length, and then so many more.
    cdef bint has_short_tag = 8 <= at[0] < ONE_BYTE
    if has_short_tag and at[0] & 7 == SIZED and left > 1 and at[1] < min(left - 1, ONE_BYTE):
        field.tag, field.body = at[0], Span(at + 2, at + 2 + at[1])
        message.at = field.body.end
        return True
    read_field(message, field)
    return True


cdef str text_of(const Field* field):
    cdef Span text = field.body
    try:
        return PyUnicode_DecodeUTF8(<const char*>text.at, text.end - text.at, NULL)
    except UnicodeDecodeError:
        raise InvalidArgument("a string in the message is not UTF-8") from None


cdef int read_field(Span* message, Field* field) except -1:
    cdef uint64_t tag = read_varint(message)
    cdef int kind = tag & 7
    check(8 <= tag <= UINT32_MAX)
    field.tag = tag
    if kind == SIZED:
        field.body = take(message, read_varint(message))
    elif kind == NUMBER:
        field.number = read_varint(message)
    else:
        check(kind == FIXED_64 or kind == FIXED_32)
        take(message, 8 if kind == FIXED_64 else 4)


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


cdef inline int write_number(Buffer out, uint8_t tag, uint64_t number) except -1:
    cdef uint8_t* start = <uint8_t*>extend(out, 1 + MAX_VARINT_BYTES)
    start[0] = tag
    out.length -= MAX_VARINT_BYTES - encode_varint(start + 1, number)


cdef inline int write_text(Buffer out, uint8_t tag, str text) except -1:
    cdef Py_ssize_t length
    cdef const char* utf8 = PyUnicode_AsUTF8AndSize(text, &length)
    write_number(out, tag, length)
    return append(out, utf8, length)


cdef inline size_t open_message(Buffer out, uint8_t tag) except 0:
    """Starts a nested message, and gives what `close_message` needs."""
    extend(out, 3)[0] = tag  # and the usual two bytes for its length
    return out.length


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


cdef size_t encode_varint(uint8_t* encoded, uint64_t number) noexcept:
    cdef size_t width = 0
    while number >= 0x80:
        encoded[width] = number | 0x80
        number >>= 7
        width += 1
    encoded[width] = number
    return width + 1
