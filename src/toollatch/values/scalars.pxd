from cpython.unicode cimport Py_UNICODE_ISSPACE
from libc.math cimport fabs, floor

cdef enum:  # JSON Schema's types, as bits
    NULL_KIND = 1
    BOOLEAN = 2
    INTEGER = 4
    NUMBER = 8
    STRING = 16
    ARRAY = 32
    OBJECT = 64
    ANY_KIND = 127


cdef inline int kind_of(object value) noexcept:
    """The types that a parsed JSON value has: 3 and 3.0 are both integers and numbers."""
    if type(value) is str:
        return STRING
    if type(value) is int:
        return INTEGER | NUMBER
    if type(value) is float:
        return INTEGER | NUMBER if floor(<double>value) == <double>value else NUMBER
    if type(value) is dict:
        return OBJECT
    if type(value) is list:
        return ARRAY
    return BOOLEAN if type(value) is bool else NULL_KIND


cdef inline object whole_as_int(double number):
    """3.0 and 3 are one JSON value. Past 64 bits it stays a float."""
    if floor(number) == number and fabs(number) < 2.0 ** 63:
        return <long long>number
    return number


cdef inline bint may_be_number(str text) noexcept:
    """False for most text that is no number, by its first character."""
    if not text:
        return False
    cdef Py_UCS4 first = text[0]
    return "0" <= first <= "9" or first in "+-." or Py_UNICODE_ISSPACE(first)


cdef bint looks_like_number(str text) noexcept
