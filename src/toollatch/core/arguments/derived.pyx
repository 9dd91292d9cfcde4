"""`argumentsFrom`: the arguments that a group's rules see, in place of the call's own."""

# The arguments of a run from under another expression are not known. It is filed under the first of
# these, where only rules that refuse look, and looks for other runs under the second.
cdef Argument FILED_AS_UNKNOWN = Argument(0, Digest(1, 1))
cdef Argument SOUGHT_AS_UNKNOWN = Argument(0, Digest(2, 2))


cdef tuple derived_arguments(Expression expression, Bindings bindings, Fingerprinter reader):
    """Gives the values, and their fingerprints in their stored form."""
    values = expression.evaluate(bindings)
    if type(values) is not dict:
        raise ExpressionError("it did not give an object")
    if problem := reader.read(encode_json(values).decode()):
        raise ExpressionError(problem)
    return values, (flags_of(reader.found), bytes_of(reader.found))


cdef Bindings rebound(Bindings bindings, dict values):
    """No schema describes derived arguments. `values` is None where they are not known."""
    bindings = bindings.with_arguments(values, None)
    bindings.call_schema = ""
    return bindings


cdef inline int flags_of(ArgumentList arguments) noexcept:
    cdef int flags = BAD_ARGUMENTS if arguments.bad else 0
    flags |= SEVERAL_FORMS if arguments.several else 0
    return flags | (LOOSE_FORM if arguments.loose else 0)


cdef bytes bytes_of(ArgumentList arguments):
    return PyBytes_FromStringAndSize(<char*>arguments.items, arguments.count * sizeof(Argument))


cdef inline ArgumentList argument_list(const void* items, size_t count, int flags) noexcept:
    return ArgumentList(
        <const Argument*>items,
        count,
        flags & BAD_ARGUMENTS,
        flags & SEVERAL_FORMS,
        flags & LOOSE_FORM,
    )


cdef ArgumentList unpacked(int flags, bytes items) noexcept:
    """It points into `items`."""
    return argument_list(<const char*>items, len(items) // sizeof(Argument), flags)
