"""One call of a tool, as a model made it."""

cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_FromObject

import json
from collections.abc import Mapping

import msgspec

from toollatch import limits
from toollatch.errors import InvalidArgument

cdef Py_ssize_t MAX_NAME_BYTES = limits.MAX_NAME_BYTES


cdef str checked_name(object name, str what):
    """An id or a name, as plain text within the limit."""
    cdef Py_ssize_t length
    if type(name) is not str:
        if not isinstance(name, str):
            raise InvalidArgument(f"{what} must be a string, not {type(name).__name__}")
        name = PyUnicode_FromObject(name)
    try:
        PyUnicode_AsUTF8AndSize(name, &length)
    except UnicodeEncodeError:
        raise InvalidArgument(f"{what} is not valid Unicode: it has a lone surrogate") from None
    if length > MAX_NAME_BYTES:
        raise InvalidArgument(f"{what} has {length} bytes: use at most {MAX_NAME_BYTES}")
    return <str>name


@cython.final
@cython.no_gc
cdef class Call:
    """`arguments` is JSON text or a dict; `approved` says that a person approved this call."""

    def __cinit__(self, tool, arguments=None, approved=False):
        if approved is not True and approved is not False:  # "no" is true, too
            raise InvalidArgument(f"approved must be True or False, not {type(approved).__name__}")
        self.tool = checked_name(tool, "a tool name")
        self.arguments = json_text(arguments)
        self.approved = approved

    def __repr__(self):
        return f"Call({self.tool!r}, ...)"  # argument values stay out of logs


cdef str json_text(object arguments):
    if arguments is None:
        return ""
    if not isinstance(arguments, str):
        try:
            return encoded(arguments)
        except (TypeError, ValueError, RecursionError) as error:
            raise InvalidArgument(f"the arguments cannot be written as JSON: {error}") from None
    cdef str text = PyUnicode_FromObject(arguments)
    cdef Py_ssize_t length
    try:
        PyUnicode_AsUTF8AndSize(text, &length)
    except UnicodeEncodeError:
        # Escaped, a lone surrogate can travel. The NUL keeps the text from being valid JSON.
        return "\0" + text.encode("utf-8", "backslashreplace").decode()
    return text


cdef str encoded(object arguments):
    """msgspec is many times quicker, but would turn NaN, which must be refused, into null."""
    try:
        text = encode_quickly(arguments).decode()
        if "null" not in text:
            return text
    except (TypeError, ValueError):  # such as a lone surrogate, which must be refused too
        pass
    return encode_exactly(arguments)


def plain_value(value):
    if isinstance(value, Mapping):
        return dict(value)
    return msgspec.to_builtins(value, order="deterministic")


cdef object encode_quickly = msgspec.json.Encoder(order="deterministic").encode
cdef object encode_exactly = json.JSONEncoder(default=plain_value, separators=(",", ":")).encode
