"""When two values are the same: for fingerprints, `per`, kept keys and expressions.

docs/same-values.md says the same for users.
"""

from toollatch.values.scalars cimport (
    ANY_KIND,
    INTEGER,
    STRING,
    kind_of,
    looks_like_number,
    read_as,
)
from toollatch.values.schema cimport Shape, schema_in

import re
from decimal import Decimal

from toollatch import bounds
from toollatch.values.errors import ExpressionError

cdef int MAX_NESTING = bounds.MAX_NESTING
cdef Py_ssize_t MAX_COUNTED_ITEMS = 100
cdef object is_json_fraction = re.compile(
    r"-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?(e-[0-9]{1,3})?"
).fullmatch


cpdef object spelled_number(str text):
    """The number that text stands for where no type is known, or None.

    A whole number counts in any spelling that a lenient validator takes. A fraction counts only as
    JSON would write it, since "1.10" is more likely a version than the number 1.1.
    """
    if not looks_like_number(text):
        return None
    number = read_as(text, INTEGER)
    if number is None and is_json_fraction(text):
        written = repr(float(text))
        if written == text or Decimal(written) == Decimal(text):
            return float(text)
    return number


cdef object loosened(object value, Node node=None, int staying=ANY_KIND, int depth=0):
    """The loose form: text that spells a number becomes it. What is unchanged keeps its identity.

    Text stays where `node`, the value's schema, declares one of the `staying` kinds.
    """
    if type(value) is str:
        if node is not None and node.kinds != ANY_KIND and node.kinds & staying:
            return value
        number = spelled_number(<str>value)
        return value if number is None else number
    if (type(value) is not list and type(value) is not dict) or depth > MAX_NESTING:
        return value
    cdef Shape shape = None if node is None or kind_of(value) & node.settled else node.shape(value)
    copy = value
    if type(value) is list:
        for index, item in enumerate(<list>value):
            node = None if shape is None else shape.item(index)
            if (changed := loosened(item, node, staying, depth + 1)) is not item:
                copy = value.copy() if copy is value else copy
                copy[index] = changed
    else:
        for name, item in (<dict>value).items():
            node = None if shape is None else shape.member(name)
            if (changed := loosened(item, node, staying, depth + 1)) is not item:
                copy = value.copy() if copy is value else copy
                copy[name] = changed
    return copy


cdef dict loose_arguments(dict arguments, Schema schema, str call_schema):
    """`arguments` are already converted by `schema`, the manifest's.

    Without one, the schema that came with the call says which text is a declared string.
    """
    if schema is not None:
        return loosened(arguments, schema.root)
    loose = loosened(arguments)
    if loose is not arguments and (schema := schema_in(call_schema)) is not None:
        return loosened(arguments, schema.root, STRING)
    return loose


cpdef object kept_key(object key):
    """What a kept key is filed under: 7, 7.0 and "7" are one, and "07" is another."""
    if type(key) is list or type(key) is tuple:
        return tuple([kept_key(part) for part in key])
    number = spelled_number(<str>key) if type(key) is str else None
    return number if number is not None and repr(number) == key else key


cpdef object loose_key(object key):
    """Equal for kept keys that differ only in how their numbers are spelled."""
    if type(key) is list or type(key) is tuple:
        return tuple([loosened(part) for part in key])
    return loosened(key)


cdef list counted_as(list values):
    """A limit's `per` values as a count knows them. It is part of the stored format.

    Numbers and booleans become text, so that 7, 7.0 and "7" are one value.
    """
    cdef Py_ssize_t room = MAX_COUNTED_ITEMS + len(values) + 1
    return as_text(values, &room)


cdef object as_text(object value, Py_ssize_t* room):
    cdef type kind = type(value)
    room[0] -= 1
    if room[0] < 0:
        raise ExpressionError(f"its `per` values hold over {MAX_COUNTED_ITEMS} items")
    if kind is str or value is None:
        return value
    if kind is list:
        return [as_text(item, room) for item in <list>value]
    if kind is dict:
        return {name: as_text(item, room) for name, item in (<dict>value).items()}
    if kind is bool:
        return "true" if value else "false"
    return str(int(value) if kind is float and value.is_integer() else value)
