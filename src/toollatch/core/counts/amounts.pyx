"""What a limit makes of its expressions' values: exact amounts, and the ids of counts."""

# Every amount lies within a double's range and has few digits, so no sum needs this many.
cdef object add_exactly = decimal.Context(prec=2000, traps=[decimal.Inexact]).add
cdef object is_decimal = re.compile(r"-?[0-9]{1,100}(\.[0-9]{1,100})?").fullmatch
cdef object LARGEST = 10**310

cdef object encode_sorted = msgspec.json.Encoder(order="sorted").encode
cdef object xxh3_128_hex = xxhash.xxh3_128_hexdigest


cpdef object plus(object one, object other):
    return one + other if type(one) is int and type(other) is int else add_exactly(one, other)


cdef object negated(object amount):
    return -amount if type(amount) is int else amount.copy_negate()


cpdef object amount_of(object value):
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
    return limit.id + xxh3_128_hex(encode_sorted(counted_as(values)), limit.seed)


cpdef list count_ids(CompiledLimit limit, Bindings scope):
    """The distinct ids of a call's counts: as its tool gets it, as written, and in its loose form.

    An error in the first form is raised. Another form that gives an error has no count.
    """
    cdef list values = values_of(limit, scope)
    cdef list ids = [count_id(limit, values)]
    cdef Py_ssize_t place
    for per, value in zip(limit.per, values) if None in values else ():
        if value is None and (<Expression>per).is_path and "context" in per.reads:
            raise ExpressionError(f"`{per.source.written}` is null, so its count is not known")
    if values and scope.written is not None:
        as_written = scope.with_arguments(scope.written, None)
        try:
            add_id(ids, count_id(limit, values_of(limit, as_written)))
        except OutOfTime:  # a count that was skipped only for lack of time would let a call through
            raise
        except ExpressionError:
            pass
    cdef bint differs = False
    for place in range(len(values)):
        loose = loose_value(<Expression>limit.per[place], values[place], scope)
        differs |= loose is not values[place]
        values[place] = loose
    if differs:
        try:
            add_id(ids, count_id(limit, values))
        except ExpressionError:  # it has too many items in this form
            pass
    return ids


cpdef list count_ids_of(CompiledLimit limit, list values):
    """For an operator, who gives the `per` values themselves: the exact id, then the loose one."""
    return add_id([count_id(limit, values)], count_id(limit, loosened(values)))


cdef inline list values_of(CompiledLimit limit, Bindings scope):
    return [(<Expression>per).evaluate(scope) for per in limit.per]


cdef inline list add_id(list ids, str id):
    if id not in ids:
        ids.append(id)
    return ids


cdef object loose_value(Expression per, object value, Bindings scope):
    """What `per` gives for the call's loose form, where it gave `value` for the call itself."""
    loose = loosened(value)
    if loose is value or counted_as([loose]) == counted_as([value]):
        has_point = type(value) is str and "." in value  # which only a schema makes a number
        if per.is_path and not has_point or "args" not in per.reads:
            return value
        if scope.loosened().arguments is scope.arguments:
            return value
    try:
        value = per.evaluate(scope.loosened())
    except OutOfTime:  # as in `count_ids`
        raise
    except ExpressionError:  # such as `trim()`, on what has become a number
        pass
    # Text that the expression itself makes is loosened too, unless it may come from a declared one.
    return value if per.is_path or per.reads_declared_text(scope) else loosened(value)
