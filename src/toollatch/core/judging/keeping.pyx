"""`keep`: the values that a succeeded run leaves with its conversation."""

import msgspec

from toollatch import bounds
from toollatch.core.history.notes import Kept
from toollatch.values import ExpressionError

cdef object encode_json = msgspec.json.Encoder().encode
cdef tuple SIMPLE_KEYS = (str, int, float)


cdef str keep(Timeline timeline, uint32_t run, str owner, object rule, object bindings):
    """Adds the fact. Gives None, or the first error, which has left something unreadable."""
    cdef list entries = []
    cdef Py_ssize_t room = bounds.MAX_KEPT_BYTES
    cdef str problem = None
    try:
        for item in items_of(rule, bindings):
            bindings.item = item
            entry = [None if rule.key is None else checked_key(rule.key.evaluate(bindings))]
            entries.append(entry)
            room -= len(encode_json(entry))
            try:
                value = rule.value.evaluate(bindings)
            except ExpressionError as error:
                problem = problem or str(error)
            else:
                entry.append(value)
                room -= len(encode_json(value))
            if room < 0:
                raise ExpressionError(f"it would keep over {bounds.MAX_KEPT_BYTES:,} bytes")
    except ExpressionError as error:
        entries, problem = None, str(error)
    if entries != []:
        timeline.note(Kept(run, owner, rule.name, entries))
    return problem


cdef list items_of(object rule, object bindings):
    items = [None] if rule.each is None else rule.each.evaluate(bindings)
    if type(items) is not list:
        raise ExpressionError("its `each` did not give a list")
    if len(items) > bounds.MAX_KEPT_ITEMS:
        raise ExpressionError(f"its `each` gave over {bounds.MAX_KEPT_ITEMS:,} items")
    return items


cdef object checked_key(object key):
    for part in key if type(key) is list else (key,):
        if type(part) not in SIMPLE_KEYS:
            raise ExpressionError("its key is not a string, a number or a list of those")
    return key
