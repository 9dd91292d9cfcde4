"""A call's arguments, from JSON text to values, within limits that bound the time this takes."""

cdef object decode_json = _values.decode_json
cdef Py_ssize_t MAX_ARGUMENTS = bounds.MAX_ARGUMENTS
cdef Py_ssize_t MAX_VALUES = bounds.MAX_VALUES

TOO_DEEP = f"they are nested more than {bounds.MAX_NESTING} deep"
TOO_MANY = f"they hold more than {MAX_VALUES:,} keys and values"


class BadArguments(Exception):
    """Its text says why, and holds nothing of the arguments."""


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
