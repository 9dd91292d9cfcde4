cdef object loosened(object value)
cdef dict loose_arguments(dict arguments, Schema schema, str call_schema)
cpdef object kept_key(object key)
cpdef object loose_key(object key)
cdef list counted_as(list values)


cdef inline bint may_be_respelled(str text) noexcept:
    """False for most text that the loose form leaves as it is."""
    if may_be_number(text) and looks_like_number(text):
        return True
    return may_be_instant(text) or may_be_uuid(text)


cdef inline bint may_be_instant(str text) noexcept:
    """One that is not yet written as 2027-01-31T09:00:00Z is."""
    if not (17 <= len(text) <= 38 and text[4] == "-" and text[10] in "Tt "):
        return False
    return not (len(text) == 20 and text[10] == "T" and text[19] == "Z")


cdef inline bint may_be_uuid(str text) noexcept:
    """One that has a capital letter."""
    cdef Py_UCS4 character
    if len(text) == 36 and text[8] == "-":
        for character in text:
            if "A" <= character <= "F":
                return True
    return False
