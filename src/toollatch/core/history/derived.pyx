"""`argumentsFrom`: the arguments that a group's rules see, in place of the call's own."""

# The arguments of a run from under another expression are not known. It is filed under the first of
# these, where only rules that refuse look, and looks for other runs under the second.
cdef Argument FILED_AS_UNKNOWN = Argument(0, Digest(1, 1))
cdef Argument SOUGHT_AS_UNKNOWN = Argument(0, Digest(2, 2))


cdef tuple derived_arguments(
    Expression expression, Schema schema, Bindings bindings, Fingerprinter reader
):
    """Gives the values, and their fingerprints in their stored form."""
    values = expression.evaluate(bindings)
    if type(values) is not dict:
        raise ExpressionError("it did not give an object")
    if problem := reader.read(encode_json(values).decode(), schema):
        raise ExpressionError(problem)
    return values, (flags_of(reader.found), bytes_of(reader.found))


cdef Bindings rebound(Bindings bindings, dict values, Schema schema):
    """Only the group's own schema describes them. `values` is None where they are not known."""
    bindings = bindings.with_arguments(values, schema)
    bindings.call_schema, bindings.written = "", None if schema is None else values
    return bindings
