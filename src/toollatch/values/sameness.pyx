"""When two values are the same: for fingerprints, `per`, kept keys and expressions.

docs/reference/same-values.md says the same for users.
"""

cdef Py_ssize_t MAX_COUNTED_ITEMS = 100
cdef Py_ssize_t MAX_DOUBLE_LENGTH = 25  # characters, as any JSON writer gives one
cdef object match_whole_number = re.compile(r"\s*([+-]?[0-9]+)(?:\.0*)?\s*").fullmatch
cdef object is_json_number = re.compile(
    r"-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?(e[+-][0-9]{1,3})?"
).fullmatch
cdef object is_uuid = re.compile(r"(?ai)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}").fullmatch
cdef object has_zone = re.compile(r"(?i)(Z|[+-]\d\d(:?\d\d)?)$").search
cdef object has_leading_zero = re.compile(r"\s*[+-]?0[0-9_-]").match

cdef enum Equality:
    DIFFERENT
    SAME
    # The rest are in doubt, and so an error.
    UNREADABLE  # text meets something that it cannot be read as
    PADDED  # "007" meets 7
    ROUNDED  # text has more digits than the double that it meets
    UNLIKE  # an argument with no type meets a value of another kind

cdef enum:
    LEFT = 1
    RIGHT = 2

cdef struct Comparing:
    int untyped  # the sides that are arguments with no declared type
    bint relied_on_untyped  # the answer might differ if they had one
    long long allowance  # nanoseconds that it may still take

cdef enum:  # nanoseconds
    PAIR_COST = 30
    DECIMAL_COST = 1500  # of making a Decimal

cdef Py_ssize_t MAX_SPELLINGS = 16  # of one value, in a list given to `distinct`

cdef dict DOUBTS = {
    UNREADABLE: "it compares text with a number, boolean or time that the text cannot be read as",
    PADDED: "it compares a number with text that has a leading zero, which may be another id",
    ROUNDED: "it compares a double with text that has more digits than a double holds",
    UNLIKE: "an argument with no declared type is not of the kind that it is compared with",
}
cdef str NO_ORDER = "only numbers, ISO 8601 dates and times of day have an order, each among itself"


cpdef object spelled_number(str text):
    """The number that text stands for where no type is known, or None.

    A whole number may have spaces, a sign and zeroes around it. Any other counts only as JSON would
    write it: "1.10" is more likely a version, and "12e4" or "1_2" an id.
    """
    if (small := read_digits(text)) is not None or not looks_like_number(text):
        return small
    if (whole := match_whole_number(text)) is not None:
        return int(whole[1])
    if len(text) <= MAX_DOUBLE_LENGTH and is_json_number(text):
        written = repr(float(text))
        if written == text or Decimal(written) == Decimal(text):
            return whole_as_int(float(text))
    return None


cdef object loosened(object value):
    """The loose form: text that spells a number becomes it. What is unchanged keeps its identity.

    A UUID is put in lower case, and a time that has a zone in UTC.
    """
    return loosened_under(value, None, ANY_KIND, 0)


cdef object loosened_under(object value, Node node, int staying, int depth):
    """Where `node`, the value's schema, declares one of the `staying` kinds, only a number's own
    spelling does: one tool's string "7" is another's integer 7, and "07" is another string.
    """
    if type(value) is str:
        return loose_text(<str>value, node, staying)
    if not may_change(value) or depth > MAX_NESTING:
        return value
    cdef Shape shape = None if node is None or kind_of(value) & node.settled else node.shape(value)
    cdef Py_ssize_t index
    copy = value
    if type(value) is list:
        for index, item in enumerate(<list>value):
            if may_change(item):
                node = None if shape is None else shape.item(index)
                if (changed := loosened_under(item, node, staying, depth + 1)) is not item:
                    copy = (<list>value)[:] if copy is value else copy
                    (<list>copy)[index] = changed
    else:
        for name, item in (<dict>value).items():
            if may_change(item):
                node = None if shape is None else shape.member(name)
                if (changed := loosened_under(item, node, staying, depth + 1)) is not item:
                    copy = (<dict>value).copy() if copy is value else copy
                    (<dict>copy)[name] = changed
    return copy


cdef object loose_text(str text, Node node, int staying):
    if may_be_uuid(text) and is_uuid(text):
        return text.lower()
    if may_be_instant(text) and has_zone(text) and (instant := read_instant(text)) is not None:
        with suppress(OverflowError):  # in UTC it is before the year 1, or after 9999
            in_utc = as_json(instant.astimezone(UTC))
            return text if in_utc == text else in_utc
    if node is not None and node.kinds & staying and not node.kinds & (INTEGER | NUMBER):
        return kept_key(text)
    number = spelled_number(text)
    if number is None and node is not None and node.kinds & NUMBER and node.kinds != ANY_KIND:
        if (exact := exact_number(text)) is not None:  # a decimal, such as "19.50"
            number = read_as(text, NUMBER)
            return number if as_decimal(number) == exact else text
    return text if number is None else number


cdef inline bint may_change(object value) noexcept:
    if type(value) is str:
        return may_be_respelled(<str>value)
    return type(value) is list or type(value) is dict


cdef dict loose_arguments(dict arguments, Schema schema, str call_schema):
    """`arguments` are already converted by `schema`, the manifest's.

    Without one, the schema that came with the call says which text is a declared string.
    """
    if schema is not None:
        return loosened_under(arguments, schema.root, ANY_KIND, 0)
    if call_schema and (schema := schema_in(call_schema)) is not None:
        return loosened_under(arguments, schema.root, STRING, 0)
    return loosened(arguments)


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


cdef int same(object one, object other, Comparing* comparing) except -1:
    """For `==`. A doubt raises nothing here, since `in` may yet find an equal item."""
    cdef type kind = type(one), other_kind = type(other)
    spend(comparing, PAIR_COST)
    if kind is other_kind:
        if kind is list or kind is dict:
            return DIFFERENT if len(one) != len(other) else same_members(one, other, comparing)
        if kind is str and len(<str>one) == len(<str>other):
            spend(comparing, len(<str>one) // 4)
        return SAME if one == other else DIFFERENT
    if is_number(one) and is_number(other):
        return SAME if one == other else DIFFERENT
    if kind is str and is_written_as_text(other):
        return same_as_text(other, <str>one, comparing)
    if other_kind is str and is_written_as_text(one):
        return same_as_text(one, <str>other, comparing)

    # Different kinds are unequal. But nobody knows what a tool makes of such an argument.
    if not comparing.untyped & (LEFT if one is None else RIGHT if other is None else LEFT | RIGHT):
        return DIFFERENT
    comparing.relied_on_untyped = True
    if is_scalar(one) and is_scalar(other) and one in (0, 1) and other in (0, 1):
        return SAME if one == other else DIFFERENT  # a boolean and a number
    return UNLIKE


cdef int same_members(object one, object other, Comparing* comparing) except -1:
    """Two lists or objects of one size. A sure difference anywhere outweighs a doubt."""
    cdef int answer, worst = SAME
    for place in range(len(one)) if type(one) is list else one:
        found = [place]
        answer = SAME if type(one) is list else find_key(<dict>other, found, comparing)
        if answer == SAME:
            answer = same(one[place], other[found[0]], comparing)
        if answer == DIFFERENT:
            return DIFFERENT
        worst = max(worst, answer)
    return worst


cdef int same_as_text(object value, str text, Comparing* comparing) except -1:
    if type(value) is bool:
        read = read_as(text, BOOLEAN)
    elif type(value) is timedelta:
        read = None
    else:
        spend(comparing, parsing_cost(text) + parsing_cost(value))
        read = read_instant(text) if type(value) is datetime else exact_number(text)
    if read is None:
        return UNREADABLE
    if read == as_decimal(value):
        return PADDED if is_number(value) and has_leading_zero(text) else SAME
    return ROUNDED if type(value) is float and float(read) == value else DIFFERENT


cdef int contains(object container, object item, Comparing* comparing) except -1:
    """The `Equality` for `in`. The item is the left side."""
    cdef int answer, worst = DIFFERENT
    if type(container) is dict and is_scalar(item):
        return find_key(<dict>container, [item], comparing)
    if type(container) is not list:
        raise ExpressionError("it looks for neither an item in a list, nor a key in an object")
    for member in <list>container:
        if (answer := same(item, member, comparing)) == SAME:
            return SAME
        worst = max(worst, answer)
    return worst


cdef int find_key(dict container, list key, Comparing* comparing) except -1:
    """Looks for `key[0]`, and on finding it sets that to the object's own spelling."""
    cdef int answer, worst = DIFFERENT
    if key[0] in container:
        return SAME
    for name in container:
        if (answer := same(key[0], name, comparing)) == SAME:
            key[0] = name
            return SAME
        worst = max(worst, answer)
    return worst


cdef bint is_yes(int answer) except -1:
    if answer > SAME:
        raise ExpressionError(DOUBTS[answer])
    return answer == SAME


cdef object key_in(object container, object key, Comparing* comparing):
    """The key to look up: the object's own, if that is the same but spelled in another way."""
    found = [key]
    if type(container) is dict and is_scalar(key):
        is_yes(find_key(<dict>container, found, comparing))
    return found[0]


def distinct(list items, long long allowance=50_000_000):
    """The first of each value. Only items that might be the same are compared."""
    cdef Comparing comparing = Comparing(0, False, allowance)
    cdef list firsts = []
    cdef dict groups = {}
    for item in items:
        group = groups.setdefault(rough_key(item), [])
        if not is_yes(contains(group, item, &comparing)):
            if len(group) == MAX_SPELLINGS:
                raise ExpressionError(f"it has over {MAX_SPELLINGS} spellings of one value")
            group.append(item)
            firsts.append(item)
    return firsts


cdef object rough_key(object value):
    """Equal for any two values that are the same, and for few others."""
    if type(value) is list:
        return tuple([rough_key(item) for item in <list>value])
    if type(value) is dict:
        return frozenset([(rough_key(name), rough_key(item)) for name, item in value.items()])
    if type(value) is not str:
        return as_decimal(value) if is_written_as_text(value) else repr(value)
    if (read := read_as(value, BOOLEAN)) is None:
        read = magnitude(value)
    return value if read is None else read


cdef int order(object one, object other) except -2:
    """Below zero if `one` is the lesser, zero if neither is, and otherwise above."""
    if not (is_number(one) and is_number(other)):
        one, other = magnitude(one), magnitude(other)
        if one is None or scale_of(one) is not scale_of(other):
            raise ExpressionError(NO_ORDER)
    return -1 if one < other else 1 if one > other else 0


def in_order(list items, list keys):
    """Sorted by their keys, as `<` has it. Only where no key has such an order do letters count."""
    magnitudes = [magnitude(key) for key in keys]
    scales = {scale_of(each) for each in magnitudes}
    if len(scales) > 1 or (None in magnitudes and {type(key) for key in keys} != {str}):
        raise ExpressionError(NO_ORDER)
    # Of "7" and "7.0", the same one comes first whichever came first in the list.
    ranks = [(each, key if type(key) is str else "") for each, key in zip(magnitudes, keys)]
    return [items[place] for place in sorted(range(len(items)), key=ranks.__getitem__)]


cdef object magnitude(object value):
    """What a value is ordered by, or None if it has no order."""
    if type(value) is str:
        number = exact_number(<str>value)
        return (read_instant(value) or read_time_of_day(value)) if number is None else number
    return as_decimal(value) if is_written_as_text(value) or type(value) is bytearray else None


cdef inline type scale_of(object magnitude):
    return int if type(magnitude) is Decimal else type(magnitude)


cdef object as_decimal(object value):
    """A double stands for the shortest decimal that reads as it. Other values stay as they are."""
    if type(value) is float and type(value := whole_as_int(value)) is float:
        return Decimal(repr(value))
    return value


cdef inline bint is_number(object value) noexcept:
    return type(value) is int or type(value) is float


cdef inline bint is_scalar(object value) noexcept:
    return type(value) is str or type(value) is bool or is_number(value)


cdef inline bint is_written_as_text(object value) except -1:
    """Whether text that meets this value may stand for one of its kind."""
    return is_number(value) or type(value) in (bool, datetime, timedelta)


cdef long long parsing_cost(object value) except -1:
    """The most nanoseconds that it takes to turn text or a double into an exact value."""
    if type(value) is not str:
        return 2 * DECIMAL_COST if type(value) is float else 0
    if len(<str>value) <= 18 and read_digits(value) is not None:
        return 100
    return DECIMAL_COST + 50 * min(len(<str>value), 500)


cdef inline int spend(Comparing* comparing, long long cost) except -1:
    comparing.allowance -= cost
    if comparing.allowance < 0:
        raise ExpressionError(TOO_COSTLY)
