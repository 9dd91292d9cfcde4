"""Parses the rarer requests with the protobuf library, once they are known not to be too much.

Parsers hold the GIL, and millions of tiny values would stall every other request for seconds.
"""

MAX_VALUES = 500_000


def parsed(kind, bytes message):
    if len(message) > MAX_VALUES and values_in(span_of(message), kind.DESCRIPTOR) > MAX_VALUES:
        raise InvalidArgument(f"the request has over {MAX_VALUES:,} values: send less at once")
    try:
        return kind.FromString(message)
    except DecodeError:
        raise InvalidArgument(f"not a valid {kind.__name__}: use generated stubs") from None


cdef Py_ssize_t values_in(Span message, object descriptor) except -1:
    """Its fields, and what its text may hold as JSON or YAML. It stops once past the limit."""
    cdef dict inner = inner_messages(descriptor)
    cdef Py_ssize_t count = 0, most = MAX_VALUES
    cdef Field field
    while count <= most and next_field(&message, &field):
        count += 1
        if field.tag & 7 == SIZED and field.body.at != field.body.end:
            kind = inner.get(field.tag >> 3)
            count += values_in_text(field.body) if kind is None else values_in(field.body, kind)
    return count


cdef Py_ssize_t values_in_text(Span text) noexcept:
    """Commas and opening brackets, or else lines: a value starts at one or the other."""
    cdef Py_ssize_t punctuation = 0, lines = 0
    cdef unsigned char letter
    for letter in text.at[:text.end - text.at]:
        punctuation += letter in b",[{"
        lines += letter == c"\n"
    return max(punctuation, lines)


@cache
def inner_messages(descriptor):
    return {field.number: field.message_type for field in descriptor.fields}
