"""The Python values that the CEL library gives: as JSON, as a kept key, and on their way back."""


cdef object as_key(object key):
    if type(key) is str:
        return key
    cdef list parts = <list>key if type(key) is list else [key]
    for part in parts:
        if type(part) not in (str, int, float):
            raise ExpressionError("a key is a string, a number or a list of those")
    return tuple(as_json(key)) if type(key) is list else as_json(key)


cdef object as_json(object value):
    cdef type kind = type(value)
    if kind is str or kind is int or kind is bool or value is None:
        return value
    if kind is float:
        if not isfinite(value):
            raise ExpressionError("it gives a number that is not finite")
        return whole_as_int(value)
    if kind is list:
        return [as_json(item) for item in <list>value]
    if kind is dict:
        for name in <dict>value:
            if type(name) is not str:
                raise ExpressionError("it gives an object with a key that is not a string")
        # The library's order differs from one process to the next.
        return {name: as_json((<dict>value)[name]) for name in sorted(<dict>value)}
    if kind is datetime:
        return value.isoformat().replace("+00:00", "Z")
    if kind is timedelta:
        return f"{Decimal(value // timedelta.resolution).scaleb(-6).normalize():f}s"
    raise ExpressionError("it gives something that JSON cannot hold")


cdef object for_library(object value):
    """The library gives a datetime or a timedelta, but takes them back only as messages."""
    cdef type kind = type(value)
    if kind is list:
        return [for_library(item) for item in <list>value]
    if kind is dict:
        return {name: for_library(item) for name, item in (<dict>value).items()}
    if kind is not datetime and kind is not timedelta:
        return value
    from google.protobuf import duration_pb2, timestamp_pb2  # only expressions load protobuf

    if kind is datetime:
        (message := timestamp_pb2.Timestamp()).FromDatetime(value)
    else:
        (message := duration_pb2.Duration()).FromTimedelta(value)
    return message


cdef Py_ssize_t weight_of(object value) except -1:
    cdef Py_ssize_t weight = VALUE_WEIGHT
    if type(value) is str or type(value) is bytearray:
        weight += len(value)
    elif type(value) is list:
        for item in <list>value:
            weight += weight_of(item)
    elif type(value) is dict:
        for name, item in (<dict>value).items():
            weight += weight_of(name) + weight_of(item)
    elif type(value) is datetime or type(value) is timedelta:
        weight *= 16  # they are that much slower to copy
    return weight
