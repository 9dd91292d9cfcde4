"""Reads a string, number or boolean as another of those, and text as a date or a time.

It accepts all the numbers and booleans that pydantic's lax mode does, with the same result, except
that a long integer is never rounded and that there is no infinity or NaN.
"""

cdef Py_ssize_t MAX_DIGITS = 4300  # where Python and pydantic stop too
cdef Py_ssize_t MAX_NUMBER_LENGTH = 500  # where no schema asks for one: a long one is slow to read
cdef dict BOOLEANS = {
    **dict.fromkeys(["1", "on", "t", "true", "y", "yes", 1], True),
    **dict.fromkeys(["0", "off", "f", "false", "n", "no", 0], False),
}
# pydantic drops leading zeros before it looks for a minus sign, so that "0-7" is -7.
cdef object match_number = re.compile(
    r"(?:\+?0++(?=-))?([+-]?(?=\.?[0-9])[0-9]*+)(\.[0-9]*+)?([eE][+-]?[0-9]++)?"
).fullmatch
# Python alone would also take a date and a zone, 2024-01-01-05:00, for five in the morning.
cdef object match_instant = re.compile(
    r"(?ai)\d{4}-?(?:\d\d-?\d\d|W\d\d-?\d)"
    r"(?P<time>[T ]\d\d(?::?\d\d(?::?\d\d(?:[.,]\d{1,12})?)?)?(?P<zone>Z|[+-]\d\d(?::?\d\d)?)?)?"
).fullmatch
cdef object match_time_of_day = re.compile(
    r"(?a)([01]?\d|2[0-3]|24(?=[0:.]+$)):([0-5]\d)(?::([0-5]\d(?:\.\d{1,12})?))?"
).fullmatch


cpdef object read_as(object value, int kind):
    """Gives the value as one `kind`, or None if it cannot be read so."""
    cdef int has = kind_of(value)
    if has & kind:
        return value
    if has & (NULL_KIND | ARRAY | OBJECT):
        return None
    if kind == BOOLEAN:
        if has == STRING:
            return BOOLEANS.get((<str>value).lower()) if len(<str>value) <= 5 else None
        return BOOLEANS.get(value)
    if kind == STRING:
        if has == BOOLEAN:
            return None
        return repr(whole_as_int(value) if type(value) is float else value)
    if has == BOOLEAN:
        return 1 if value else 0
    return read_number(<str>value, kind == INTEGER) if has == STRING else None


cdef bint looks_like_number(str text) noexcept:
    """A quick test that rules out prose, dates and most ids, and no text that is a number."""
    cdef Py_ssize_t place
    cdef Py_UCS4 character
    cdef int width = PyUnicode_KIND(text)
    cdef void* data = PyUnicode_DATA(text)
    if len(text) > MAX_NUMBER_LENGTH or not may_be_number(text):
        return False
    for place in range(len(text)):
        character = PyUnicode_READ(width, data, place)
        if "0" <= character <= "9":
            continue
        if character == "-" and place and "1" <= PyUnicode_READ(width, data, place - 1) <= "9":
            return False
        if character not in "+-._eE" and not character.isspace():
            return False
    return True


cpdef object exact_number(str text):
    """An int or a Decimal, or None if the text is no number."""
    if (small := read_digits(text)) is not None:
        return small
    parts = parts_of_number(text) if looks_like_number(text) else None
    if parts is None or len(parts[2].lstrip("eE+-")) > 3:  # so that sums of them stay exact
        return None
    return Decimal("".join(parts))


cpdef object read_instant(str text):
    """An ISO 8601 date or time as a datetime, in UTC if it has no zone; or None."""
    found = match_instant(text)
    if found is None:
        return None
    missing = "" if found["zone"] else "Z" if found["time"] else "T00Z"
    try:
        return datetime.fromisoformat(text.upper() + missing)
    except ValueError:
        return None


cdef object read_time_of_day(str text):
    """Its hours, minutes and seconds, or None."""
    found = match_time_of_day(text)
    return None if found is None else (int(found[1]), int(found[2]), float(found[3] or 0))


cdef object read_digits(str text):
    """The quick way for a short whole number with no sign. None for any other text."""
    cdef long long small = 0
    cdef Py_UCS4 character
    if not 0 < len(text) <= 18:
        return None
    for character in text:
        if not "0" <= character <= "9":
            return None
        small = small * 10 + (<int>character - 48)
    return small


cdef tuple parts_of_number(str text):
    """Its sign and whole digits, its fraction and its exponent; or None."""
    text = text.strip()
    if len(text) > MAX_DIGITS or text.startswith("_") or text.endswith("_"):
        return None
    found = match_number(text.replace("_", ""))
    return None if found is None else found.groups("")


cdef object read_number(str text, bint whole):
    if (small := read_digits(text)) is not None:
        return small
    if (parts := parts_of_number(text)) is None:
        return None
    signed, fraction, exponent = parts
    if not exponent and (not fraction or whole and not fraction.strip(".0")):
        return int(signed + "0" * (not signed.strip("+-")))
    cdef double number = float(signed + fraction + exponent)
    if not whole:
        return number if isfinite(number) else None
    # With few digits, a double tells exactly whether it is whole.
    if len(signed) + len(fraction) <= 15 and 1 <= fabs(number) < 1e15 and floor(number) == number:
        return <long long>number
    return None
