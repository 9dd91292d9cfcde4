"""A call's arguments, from JSON text to values, within limits that bound the time this takes."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize

import msgspec

from toollatch import bounds
from toollatch.values import decoding

cdef object decode_json = decoding.decode_json
cdef Py_ssize_t MAX_ARGUMENTS = bounds.MAX_ARGUMENTS
cdef Py_ssize_t MAX_VALUES = bounds.MAX_VALUES

TOO_DEEP = f"they are nested more than {bounds.MAX_NESTING} deep"


class BadArguments(Exception):
    """Its text says why, and holds nothing of the arguments."""


cdef int check_weight(str text, str validated) except -1:
    if len(text) + len(validated) > MAX_VALUES and weight(text) + weight(validated) > MAX_VALUES:
        raise BadArguments(f"they hold more than {MAX_VALUES:,} keys and values")
    return 0


cdef dict parse(str text):
    try:
        value = decode_json(text)
    except RecursionError:
        raise BadArguments(TOO_DEEP) from None
    except msgspec.ValidationError:
        raise BadArguments("a number in them is too large") from None
    except msgspec.DecodeError:
        if text.strip():
            raise BadArguments("they are not valid JSON") from None
        value = None
    if value is None:
        return {}
    if type(value) is not dict:
        raise BadArguments("they are not a JSON object")
    if len(<dict>value) > MAX_ARGUMENTS:
        raise BadArguments(f"they have more than {MAX_ARGUMENTS} keys")
    return <dict>value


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
