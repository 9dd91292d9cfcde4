"""What a limit makes of its expressions' values: exact amounts, and the ids of counts."""

import decimal
import re
from decimal import Decimal

import msgspec
import xxhash

from toollatch.values import ExpressionError

# Every amount lies within a double's range and has few digits, so no sum needs this many.
cdef object add_exactly = decimal.Context(prec=2000, traps=[decimal.Inexact]).add
cdef object is_decimal = re.compile(r"-?[0-9]{1,100}(\.[0-9]{1,100})?").fullmatch
cdef object LARGEST = 10**310
cdef Py_ssize_t MOST_ITEMS = 100

cdef object encode_json = msgspec.json.Encoder(order="sorted").encode
cdef object xxh3_128 = xxhash.xxh3_128_hexdigest


cpdef object plus(object one, object other):
    return one + other if type(one) is int and type(other) is int else add_exactly(one, other)


cdef object negated(object amount):
    return -amount if type(amount) is int else amount.copy_negate()


cdef object amount_of(object value):
    """A double stands for the shortest decimal that reads as it, so 0.1 is a tenth."""
    if type(value) is int and abs(value) < LARGEST:
        return value
    if type(value) is float:
        return Decimal(repr(value))
    if type(value) is str and is_decimal(value):
        return Decimal(value)
    raise ExpressionError("it gave neither a number nor a decimal string")


cpdef str count_id(CompiledLimit limit, list values):
    """The limit's id, and a fingerprint of the `per` values. It is part of the stored format."""
    if not values:
        return limit.id
    cdef Py_ssize_t room = MOST_ITEMS + len(values) + 1
    return limit.id + xxh3_128(encode_json(as_text(values, &room)), limit.seed)


cdef object as_text(object value, Py_ssize_t* room):
    """So that 7, 7.0 and "7" are one value."""
    cdef type kind = type(value)
    room[0] -= 1
    if room[0] < 0:
        raise ExpressionError(f"its `per` values hold over {MOST_ITEMS} items")
    if kind is str or value is None:
        return value
    if kind is list:
        return [as_text(item, room) for item in <list>value]
    if kind is dict:
        return {name: as_text(item, room) for name, item in (<dict>value).items()}
    if kind is bool:
        return "true" if value else "false"
    return str(int(value) if kind is float and value.is_integer() else value)
