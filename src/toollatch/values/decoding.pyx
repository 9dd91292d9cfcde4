"""JSON text to values, in time that its length bounds."""


def read_double(str text):
    """msgspec's own reader takes 8 microseconds for a number near the largest double."""
    cdef double number = float(text)
    if isinf(number):
        raise msgspec.ValidationError("Number out of range")
    return number


decode_json = msgspec.json.Decoder(float_hook=read_double).decode


cdef Py_ssize_t weight(str text) except -1:
    """About how many keys and values JSON text holds, and never more than its length.

    A long number is slow to read, so each ten digits in a row count as one more.
    """
    cdef Py_ssize_t length, count = 0, digits = 0
    cdef const char* at = PyUnicode_AsUTF8AndSize(text, &length)
    cdef const char* end = at + length
    while at < end:
        digits = digits + 1 if c"0" <= at[0] <= c"9" else 0
        if at[0] == c'"':
            at += 1
            while at < end and at[0] != c'"':
                at += 2 if at[0] == c"\\" and at + 1 < end else 1
        elif at[0] in b",:[" or digits == 10:
            count += 1
            digits = 0
        at += 1
    return count
